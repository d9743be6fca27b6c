"""Brakes while a word is in view.

python stop_at_signs.py tcp://127.0.0.1:5555 STOP
"""

import sys

import streamspot

endpoint, word = sys.argv[1:]
in_view = set()
for event in streamspot.subscribe(endpoint, text=word):
    if isinstance(event, streamspot.Appeared):
        in_view.add((event.source, event.id))
    elif isinstance(event, streamspot.Lost):
        in_view.remove((event.source, event.id))
    print("brake:" if in_view else "drive:", len(in_view), "in view", flush=True)
