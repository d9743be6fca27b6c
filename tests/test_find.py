"""`find`, and the index's parts, on indexes that are written from texts."""

import html
import os
import pty
import random
import subprocess
from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pytest

from streamspot import StreamspotError, UsageError, find
from streamspot.archive.database import connect
from streamspot.archive.format import stored_path
from streamspot.archive.matching import Matcher
from testbed.indexes import write_index
from testbed.processes import COMMAND, streamspot
from testbed.scenes import read_video, write_video

HOSTILE = ["<script>alert(1)</script>", "'; DROP TABLE x; --", '"><img src=x>', "a\x1b[2Jb", "%"]
TEXTS = [
    *("EXIT", "Fire exit!", "EXlT", "EXT", "NEXT", "EXITS CLOSED", "NO ENTRY", "NOENTRY", "ENTRY"),
    *("18", "-18", "1.8", "18%", "1 8", "is", "34A-368.37", "KTIO ABC", "A-12", "A-13"),
    *("STRAẞE 5", "İZMİR", "B & B", "→", "LOT L240917A 2026-09-17", *HOSTILE),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("year=2026 it's [a]*")
    return write_index(folder / "index", {"/fleet/a.mp4": TEXTS})


@pytest.mark.parametrize(
    ("entry", "exact", "near"),
    [
        ("exit", ["EXIT", "Fire exit!"], ["EXlT", "EXT", "EXITS CLOSED"]),
        ("No Entry", ["NO ENTRY"], ["NOENTRY"]),
        ("18", ["18"], []),
        ("-18", ["-18"], []),
        ("15", [], []),
        ("34A36837", ["34A-368.37"], []),
        ("kt10abc", [], ["KTIO ABC"]),
        ("A12", ["A-12"], []),
        ("strasse", ["STRAẞE 5"], []),
        ("izmir", ["İZMİR"], []),
        ("b & b", ["B & B"], []),
        ("→", ["→"], []),
        (r"/l\d{6}[A-Z]/", ["LOT L240917A 2026-09-17"], []),
        ("/exi/", [], []),
        *((text, [text], []) for text in HOSTILE),
    ],
)
def test_entries_fit_by_the_rules_of_a_watchlist(index, entry, exact, near):
    found = [(hit.text, hit.near_miss, hit.entry) for hit in find(index, entry)]
    assert found == [(text, text in near, entry) for text in (*exact, *near)]
    assert [hit.text for hit in find(index, entry, exact=True)] == exact


def test_duckdb_rules_out_no_row_that_fits(tmp_path):
    rng = random.Random(0)

    def text(letters):
        return "".join(rng.choices("aabbeS5Oo0ßİé  -.", k=rng.randint(1, letters))).strip() or "a"

    texts = [text(10) for _ in range(500)]
    index, kinds = write_index(tmp_path, {"/a.mp4": texts}), set()
    for _ in range(25):
        entries = [rng.choice(texts), text(6)]
        fits = [(each, fit) for each in texts if (fit := Matcher(entries, False).fit(each))]
        hits = find(index, *entries)
        assert sorted((h.text, (h.entry, h.near_miss)) for h in hits) == sorted(fits)
        kinds |= {hit.near_miss for hit in hits}
    assert kinds == {False, True}


def test_paths_and_dates_narrow_a_search(tmp_path):
    (tmp_path / "van1").mkdir()
    one, twelve, undated = (str(tmp_path / n) for n in ("van1/a.mp4", "van12/b (1).mp4", "c.mkv"))
    dates = {one: "2026-03-14T23:59:58", twelve: "2026-03-16T01:00+02:00"}
    files = {one: ["GO", "x", "x", "GO"], twelve: ["GO"], undated: ["GO"]}
    index = write_index(tmp_path / "index", files, dates)

    def found(**options):
        return [(hit.path, hit.first_time) for hit in find(index, "go", **options)]

    assert found(path=tmp_path / "van1") == [(one, 0), (one, 3)]
    assert found(path=["(1)", "*.mkv"]) == [(undated, 0), (twelve, 0)]
    assert found(until=date(2026, 3, 14)) == [(one, 0)]
    assert found(since="2026-03-15", until="2026-03-15") == [(one, 3), (twelve, 0)]
    assert found(since=datetime(2026, 3, 15, 12), limit=5) == [(twelve, 0)]
    assert found(limit=1) == [(undated, 0)]
    assert find(index, "go", path="van12")[0].recorded_at == datetime(2026, 3, 15, 23, tzinfo=UTC)


def test_a_file_is_replaced_in_its_own_part(tmp_path, monkeypatch):
    monkeypatch.setattr("streamspot.archive.store.PART_FILES", 2)
    write_index(tmp_path, {f"/{name}": ["OLD"] for name in "abc"})
    write_index(tmp_path, {"/a": ["NEW", "NEW"], "/b": [], "/d": ["NEW"], "/e'": ["NEW"]})
    query = f"SELECT filename[-9], path, text FROM '{tmp_path}/*.parquet' ORDER BY path"
    assert ["".join(row) for row in duckdb.sql(query).fetchall()] == [
        *("1/aNEW", "1/aNEW", "2/cOLD", "2/dNEW", "3/e'NEW")
    ]


def test_scene_text_stays_text_on_a_page_and_a_terminal(index, tmp_path):
    (tmp_path / "list.csv").write_text("entry,label\n/.*/,<i>any</i>\n")
    page, (terminal, screen) = tmp_path / "hits.html", pty.openpty()
    options = ["--watchlist", tmp_path / "list.csv", "--page", page, "exlts"]
    subprocess.run([*COMMAND, "find", index, *options], stdout=screen, check=True)
    os.close(screen)
    with os.fdopen(terminal, "rb") as file:
        shown = file.read1().decode()
    assert "/fleet/a.mp4  0:00-0:01  EXIT  (" in shown and "\x1b" not in shown
    content = page.read_text()
    assert not any(tag in content for tag in ("<script", "<img src=x", "<i>", "\x1b"))
    assert all(html.escape(text) in content for text in (*HOSTILE[:3], "<i>any</i>"))
    with pytest.raises(StreamspotError, match="the file exists"):
        find(index, "exit", page=page)
    find(index, "exit", page=page, overwrite=True)
    assert page.read_text().count("near miss of exit") == 3


@pytest.mark.parametrize("name", ["a.mp4", "b.ts", os.fsdecode(b"caf\xe9.mkv")])
def test_a_clip_shows_the_seconds_around_its_hit(tmp_path, name):
    frames = (np.full((48, 64, 3), 2 * index, np.uint8) for index in range(120))
    video = write_video(tmp_path / f"video{name[name.index('.') :]}", frames, rate=10)
    path = stored_path(video.rename(tmp_path / name))
    index = write_index(tmp_path / "index", {path: [*"xxxxxx", "GO"], "/gone.mp4": ["GO"]})
    gone, hit = find(index, "go", clips=tmp_path / "clips")
    (clip,) = (tmp_path / "clips").iterdir()
    assert gone.clip is None and hit.clip == stored_path(clip)
    seconds = [pixels.mean() / 20 for _, pixels in read_video(clip)]
    assert (seconds[0], seconds[-1]) == pytest.approx((4, 9), abs=0.3)


def test_mistakes_get_one_line(index, tmp_path):
    for texts, options in [
        ((), {}),
        ((" ",), {}),
        (("/(/",), {}),
        (("a",), {"since": "last week"}),
        (("a",), {"limit": 0}),
    ]:
        with pytest.raises(UsageError):
            find(index, *texts, **options)
    with pytest.raises(StreamspotError, match="not an index"):
        find(tmp_path, "a")
    write_index(tmp_path, {"/a.mp4": ["a"]})
    (tmp_path / "part-000001.parquet").write_bytes(b"torn")
    result = streamspot("find", tmp_path, "a")
    assert result.returncode == 1 and "part-000001" in result.stderr
    assert result.stderr.count("\n") == 1
    (tmp_path / "_index.json").write_text('{"format": 99}')
    with pytest.raises(StreamspotError, match="needs a newer streamspot"):
        find(tmp_path, "a")


def test_duckdb_fetches_no_extension():
    query = "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%known_extensions'"
    assert connect(1).execute(query).fetchall() == [("false",)]
