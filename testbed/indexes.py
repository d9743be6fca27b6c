"""Indexes of given texts, written as `streamspot index` writes them, but from no video."""

from contextlib import closing

from streamspot.archive.catalog import Catalog
from streamspot.archive.dates import bounds_of
from streamspot.archive.format import IndexedFile, Row
from streamspot.archive.job import Result
from streamspot.archive.keys import search_bits, search_key
from streamspot.archive.manifest import Manifest
from streamspot.archive.store import Store
from streamspot.messages import encode


def write_index(folder, texts_by_path, dates=None):
    """Adds or replaces these files. In each, text number N is in view from second N for one."""
    folder.mkdir(exist_ok=True)
    Manifest(weights="", options={}).write(folder)
    with closing(Catalog()) as catalog, closing(Store(folder, catalog)) as store:
        for number, (path, texts) in enumerate(texts_by_path.items()):
            began = bounds_of(dates[path])[0] if path in (dates or {}) else None
            rows = store.scratch / str(number)
            lines = (encode(_row(path, n, text, began)) + b"\n" for n, text in enumerate(texts))
            rows.write_bytes(b"".join(lines))
            store.add(Result(IndexedFile(path, 1, 1, len(texts), len(texts)), rows))
        list(store.commit())
    return folder


def _row(path, number, text, began):
    key, noise = search_key(text), hash((len(text), number, *map(ord, text[:4]))) % 5000 / 10
    quad = tuple((noise + x, noise / 2 + y) for x, y in ((0, 0), (90, 1), (91, 30), (1, 31)))
    seen = 0.5 + noise / 1000, float(number), number + 1.0, quad, began
    return Row(path, number, text, (text,), *seen, None, None, None, b"", key, search_bits(key))
