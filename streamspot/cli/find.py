"""`streamspot find`."""

import logging
from argparse import Namespace
from functools import partial

from streamspot.archive import search
from streamspot.archive.hits import Hit, clock
from streamspot.cli.console import show

log = logging.getLogger(__name__)

OPTIONS = (
    *("watchlist_file", "exact", "path", "since", "until"),
    *("limit", "page", "clips", "overwrite"),
)


def find(arguments: Namespace) -> int:
    options = {name: getattr(arguments, name) for name in OPTIONS}
    hits = search.find(arguments.index, *arguments.texts, **options)
    for hit in hits:
        show(hit, partial(_readable, hit))
    if not hits:
        log.info("nothing found")
    return int(bool(arguments.clips) and not all(hit.clip for hit in hits))


def _readable(hit: Hit) -> list[str]:
    notes = [f"{hit.confidence:.0%}", hit.label, hit.near_miss and f"near miss of {hit.entry}"]
    times = f"{clock(hit.first_time)}-{clock(hit.last_time)}"
    return [f"{hit.path}  {times}  {hit.text}  ({', '.join(note for note in notes if note)})"]
