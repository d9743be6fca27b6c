"""`index`, on real workers. One small fleet and its index serve all the tests."""

import json
import os
import shutil
import signal
from contextlib import suppress
from datetime import UTC, datetime
from unittest.mock import patch

import av
import cv2
import duckdb
import numpy as np
import pandas as pd
import psutil
import pytest

from streamspot import Appeared, Changed, Lost, StreamspotError, UsageError, find, index, watch
from streamspot.archive import processes
from streamspot.archive.sightings import Sightings
from streamspot.archive.store import Store
from streamspot.outputs.output import Report
from streamspot.sources.frame import Stamp
from testbed.processes import free_port, running, streamspot, wait_until
from testbed.ray_cluster import RayCluster
from testbed.scenes import drifting, sign, write_video

SIZE = 320, 160
WORDS = ["EXIT", "STOP", "HOTEL", "BANK"]
VIDEOS = 14


def clip_of(path, text):
    return write_video(path, drifting(text, 8, SIZE), rate=10)


def dated(source, target, moment):
    with av.open(str(source)) as plain, av.open(str(target), "w") as copy:
        copy.metadata["creation_time"] = moment
        stream = copy.add_stream_from_template(plain.streams.video[0])
        for packet in filter(lambda each: each.size, plain.demux()):
            packet.stream = stream
            copy.mux(packet)
    source.unlink()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "van").mkdir()
    for number in range(VIDEOS - 4):
        clip_of(folder / "van" / f"{number}.{'MP4' if number else 'Mkv'}", WORDS[number % 4])
    texts = ["OPEN"] * 10 + ["CLOSED"] * 15
    write_video(folder / "door.mp4", (sign(text, SIZE) for text in texts), rate=10)
    dated(clip_of(folder / "x.mp4", "TAXI"), folder / "dated.mov", "2026-03-14T09:30:00Z")
    clip_of(folder / "x.mp4", "").rename(folder / os.fsdecode(b"caf\xe9.mp4"))
    content = write_video(folder / "x.mkv", drifting("PARK", 40, SIZE), rate=10).read_bytes()
    (folder / "x.mkv").write_bytes(content[: len(content) // 2])
    for name in ("broken.avi", "notes.txt", "._door.mp4"):
        (folder / name).write_text("no video")
    (folder / "van" / "loop").symlink_to(folder)
    return folder


@pytest.fixture(scope="module")
def indexed(fleet, tmp_path_factory):
    out = tmp_path_factory.mktemp("index") / "fleet.index"
    result = streamspot("index", fleet.name, "missing", "--out", out, cwd=fleet.parent)
    result.out = out
    return result


def rows_in(folder):
    query = f"SELECT * REPLACE (epoch(recorded_at) AS recorded_at) FROM '{folder}/**/*.parquet'"
    return duckdb.sql(f"{query} ORDER BY path, id, first_time").fetchall()


def test_every_video_is_read_and_the_broken_are_named(fleet, indexed):
    assert indexed.returncode == 1 and len(indexed.lines) == VIDEOS + 1
    errors = {line["path"]: line["error"] for line in indexed.lines if line["error"]}
    assert errors.keys() == {str(fleet / "broken.avi"), str(fleet / "x.mkv")}
    assert len(indexed.errors) == 3
    assert all(name in indexed.stderr for name in (*errors, "missing", "hours of video"))
    assert indexed.stderr.count("device:") == 1
    assert [hit.path for hit in find(indexed.out, "park")] == [str(fleet / "x.mkv")]
    lines = streamspot("find", indexed.out, "--exact", "stop", "hotel").lines
    assert [line["text"] for line in lines] == ["STOP", "HOTEL", "STOP", "HOTEL", "STOP"]
    assert lines[0].keys() >= {"path", "text", "confidence", "first_time", "last_time", "quad"}


def test_the_index_is_plain_parquet(indexed):
    table = pd.read_parquet(indexed.out).set_index("text")
    assert len(table) == len(rows_in(indexed.out)) == sum(line["rows"] for line in indexed.lines)
    taxi = table.loc["TAXI"]
    assert taxi.recorded_at == datetime(2026, 3, 14, 9, 30, tzinfo=UTC)
    assert list(taxi.lines) == ["TAXI"] and table.recorded_at.count() == 1
    crop = cv2.imdecode(np.frombuffer(taxi.crop, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert crop.shape[0] < crop.shape[1] <= 256 and crop[..., 2].mean() > crop[..., 0].mean()
    manifest = json.loads((indexed.out / "_index.json").read_text())
    assert manifest["format"] == 1 and manifest["weights"] and manifest["options"]["unit"] == "sign"


def test_a_sign_is_found_under_each_text_that_run_gave_it(fleet, indexed):
    appeared, changed, lost = watch(fleet / "door.mp4", unit="sign", device="cpu")
    first, second = find(indexed.out, "open", "closed")
    assert (first.text, second.text, first.id) == (appeared.text, changed.text, second.id)
    assert lost.first_time == first.first_time < first.last_time < second.first_time == changed.time
    assert (second.last_time, second.quad) == (lost.last_time, lost.quad)


def test_a_sign_that_is_read_further_keeps_one_row():
    sightings, rows = Sightings("a.mp4", None), []
    story = [(Appeared, "NO", {}), (Changed, "NO ENTRY", {"previous": "NO"})]
    story += [(Changed, "ENTRY", {"previous": "NO ENTRY"})]
    story += [(Lost, "ENTRY", {"first_time": 0, "last_time": 3})]
    for time, (kind, text, more) in enumerate(story):
        report = Report("a", "", Stamp(time, time))
        fields = {"id": 1, "text": text, "confidence": 1, "quad": ((0, 0),) * 4, "line": text}
        report.events.append(kind(**report.header(time), **fields, **more))
        rows += sightings.update(report, None)
    assert [(row.text, row.first_time) for row in rows] == [("NO ENTRY", 0), ("ENTRY", 2)]


def test_a_later_run_reads_what_is_new_or_changed_and_forgets_nothing(tmp_path, monkeypatch):
    folder, out = tmp_path / "videos", tmp_path / "index"
    folder.mkdir()
    for name, text in zip("abc", WORDS, strict=False):
        clip_of(folder / f"{name}.mp4", text)
    with pytest.raises(UsageError, match="not valid"):
        index(folder, out=out, workers=1, watchlist=["/(/"])
    with patch.object(Store, "add", autospec=True, side_effect=Store.add) as add:
        assert index(folder, out=out, workers=1, watchlist=["/.+/"]).files == 3
    # Loading the model logs its device.
    assert ["device:" in str(call.args[1].log) for call in add.mock_calls] == [True, False, False]
    (folder / "a.mp4").unlink()
    clip_of(folder / "b.mp4", "BANK")
    clip_of(folder / "d.mp4", "TAXI")
    with pytest.raises(UsageError, match=r'watchlist was \["/.\+/"\] and is now \[\]'):
        index(folder, out=out)
    (tmp_path / "old.toml").write_text("watchlist = ['/.+/']\nview = true\n")
    monkeypatch.chdir(folder)
    seen = []
    summary = index(".", out=out, config=tmp_path / "old.toml", workers=1, on_progress=seen.append)
    assert (summary.files, summary.unchanged, summary.finished) == (2, 1, True)
    assert seen[-1] == (2, 2, pytest.approx(1.6), 1, 0)
    assert [hit.text for hit in find(out, "/.*/")] == ["EXIT", "BANK", "HOTEL", "TAXI"]


def test_kills_crashes_and_two_runs_at_once_leave_the_same_index(fleet, indexed, tmp_path, caplog):
    command = "index", fleet, "--out", tmp_path, "--workers", 1
    with running(*command) as first:
        (worker,) = wait_until(psutil.Process(first.pid).children)
        wait_until(lambda: first.lines)
        first.send_signal(signal.SIGSTOP)
        with running(*command) as second, running(*command) as third:
            wait_until(lambda: all("waiting" in "".join(each.log) for each in (second, third)))
            third.send_signal(signal.SIGINT)
            assert third.wait() == 130
            stored = rows_in(tmp_path)
            paths = {row[0] for row in stored}
            assert stored == [row for row in rows_in(indexed.out) if row[0] in paths]
            assert find(tmp_path, "/.*/") and "not finished" in caplog.text
            first.kill()
            wait_until(lambda: has_ended(worker))
            wait_until(psutil.Process(second.pid).children)[0].kill()
            assert second.wait() == 1
    assert "its worker ended" in "".join(second.log)
    assert not paths & {line["path"] for line in second.lines}
    assert rows_in(tmp_path) == rows_in(indexed.out)
    assert not json.loads((tmp_path / "_index.json").read_text())["unfinished"]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_file_that_ends_every_worker_is_recorded_and_tried_next_time(
    fleet, indexed, tmp_path, monkeypatch
):
    out = shutil.copytree(indexed.out, tmp_path / "index")
    monkeypatch.setattr(processes, "COMMAND", ["sh", "-c", "kill -9 $$"])
    for _ in range(2):
        summary = index(fleet, out=out)
        assert (summary.files, summary.unchanged) == (1, VIDEOS)
        assert "crashed" in summary.failures[str(fleet / "broken.avi")]
        assert "truncated" in summary.failures[str(fleet / "x.mkv")]
    assert rows_in(out) == rows_in(indexed.out)


def test_mistakes_are_refused_before_anything_is_read(fleet, tmp_path):
    for options, cause in [
        ({"out": fleet}, "not an index"),
        ({"out": fleet / "door.mp4"}, "not an index"),
        ({"record": "a.mp4"}, "no option 'record'"),
        ({"workers": 0}, "1 or more"),
        ({"model": "none.safetensors"}, "No such file"),
        ({"cluster": "local"}, "HOST:PORT"),
        ({"cluster": f"127.0.0.1:{free_port()}"}, "no Ray cluster answers"),
    ]:
        with pytest.raises(StreamspotError, match=cause):
            index(fleet, **{"out": tmp_path / "index"} | options)
    (tmp_path / "empty").mkdir()
    os.mkfifo(tmp_path / "pipe.mp4")
    summary = index(tmp_path / "empty", tmp_path / "pipe.mp4", out=tmp_path / "other")
    assert len(summary.failures) == 2 and not (tmp_path / "other").exists()


def test_a_cluster_that_loses_a_node_makes_the_same_index(fleet, indexed, tmp_path):
    with RayCluster(nodes=2) as cluster:
        command = "index", fleet, "--out", tmp_path, "--cluster", cluster.address
        with running(*command, env=cluster.environment) as run:
            # Held, so that the node surely dies with a file in hand.
            wait_until(lambda: reader_among(cluster.processes(cluster.nodes[1]))).suspend()
            wait_until(lambda: len(run.lines) >= VIDEOS // 2)
            assert len(run.lines) <= VIDEOS
            cluster.kill(cluster.nodes[1])
            assert cluster.listening_hosts() == {"127.0.0.1"}
            assert run.wait() == 1, run.log
        assert not cluster.has_asked_the_web()
    assert sorted(map(str, run.lines)) == sorted(map(str, indexed.lines)), run.log
    assert rows_in(tmp_path) == rows_in(indexed.out)
    assert "Traceback" not in "".join(run.log)


def reader_among(node):
    with suppress(psutil.NoSuchProcess):
        return next((each for each in node if "_read_file" in "".join(each.cmdline())), None)
