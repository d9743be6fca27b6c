"""A page of hits with their crops, in one HTML file that runs no script and loads nothing."""

import base64
import os
from datetime import timedelta
from html import escape
from pathlib import Path
from urllib.parse import quote

from streamspot.archive.format import path_on_disk
from streamspot.archive.hits import Hit, clock
from streamspot.files import write_atomically
from streamspot.text import printable

MAX_HITS = 2000
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 2rem }
h1 { margin: 0; font-size: 1.5rem; overflow-wrap: anywhere }
h2 { margin: 2rem 0 .75rem; font-size: 1.1rem }
ul { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 1rem;
     margin: 0; padding: 0; list-style: none }
li { padding: .75rem; border: 1px solid #8885; border-radius: .5rem; overflow-wrap: anywhere }
img { display: block; width: 100%; height: 96px; margin-bottom: .5rem; object-fit: contain;
      background: #8882; border-radius: .25rem }
p { margin: .15rem 0 }
small { opacity: .7 }
mark { padding: 0 .4em; border-radius: .25rem; background: #fd8; color: #000; font-size: .85em;
       display: inline-block }
"""


def write_page(path: Path, entries: list[str], hits: list[Hit], crops: list[bytes]) -> None:
    """`crops` are those of the first hits, which are the ones shown."""
    title = ", ".join(map(_text, entries[:5])) + (", …" if len(entries) > 5 else "")
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title} - streamspot</title><style>{STYLE}</style><h1>{title}</h1>",
    ]
    if len(crops) < len(hits):
        lines.append(f"<p>These are the first {len(crops):,} of {len(hits):,}.</p>")
    for heading, near_miss in (("Hits", False), ("Near misses", True)):
        shown = zip(hits, crops, strict=False)
        cards = [_card(hit, crop, path) for hit, crop in shown if hit.near_miss == near_miss]
        if cards or not near_miss:
            lines += [f"<h2>{heading}: {len(cards):,}</h2><ul>", *cards, "</ul>"]
    write_atomically(path, "\n".join(lines).encode())


def _card(hit: Hit, crop: bytes, page: Path) -> str:
    video = Path(path_on_disk(hit.path))
    place = f"{Path(hit.path).name} at {clock(hit.first_time)}"
    links = f'<a href="{video.absolute().as_uri()}#t={hit.first_time:.1f}">{_text(place)}</a>'
    if hit.clip:  # relative, so that the page and its clips can be sent on together
        relative = os.path.relpath(path_on_disk(hit.clip), page.absolute().parent)
        links += f' · <a href="{quote(os.fsencode(Path(relative).as_posix()))}">clip</a>'
    details = [f"{hit.confidence:.0%} sure · {hit.last_time - hit.first_time:.1f} s in view"]
    if hit.recorded_at:
        details.append(f"{hit.recorded_at + timedelta(seconds=hit.first_time):%Y-%m-%d %H:%M} UTC")
    notes = [f"near miss of {hit.entry}" if hit.near_miss else "", hit.label]
    marks = "".join(f" <mark>{_text(note)}</mark>" for note in notes if note)
    return (
        f'<li><img alt="" src="data:image/jpeg;base64,{base64.b64encode(crop).decode()}">'
        f"<p><b><bdi>{_text(hit.text)}</bdi></b>{marks}</p><p>{links}</p>"
        f"<p><small>{'<br>'.join(details)}<br>{_text(str(Path(hit.path).parent))}</small></p></li>"
    )


def _text(text: str) -> str:
    return escape(printable(text))
