import resource
import signal

import av
import numpy as np
import pytest

from streamspot import StreamspotError, TrackedWord, watch
from streamspot.outputs.files.overlay import colour_of, draw_words
from testbed.processes import running, streamspot, wait_until
from testbed.scenes import drifting, read_video, write_video
from tests.helpers import story


def test_a_recording_is_annotated_at_true_speed_with_its_sound(tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).choice([1 / 60, 1 / 30, 0.05], 29)]).tolist()
    frames = drifting("EXIT", size=(641, 361))
    source = write_video(tmp_path / "odd.mp4", frames, pixels="yuv444p", times=times, sound=True)
    lost = list(watch(source, record=tmp_path / "out.mp4"))[-1]
    recorded = read_video(tmp_path / "out.mp4")
    np.testing.assert_allclose([time for time, _ in recorded], times, atol=0.025)
    x, y = np.rint(lost.quad[0]).astype(int)
    near_corner = recorded[-1][1][y - 15 : y, x : x + 30].astype(int)
    assert np.abs(near_corner - colour_of(lost.id)).max(axis=2).min() < 25
    with av.open(str(tmp_path / "out.mp4")) as container:
        video = container.streams.video[0]
        assert (video.codec.name, video.pix_fmt, video.width) == ("h264", "yuv420p", 642)
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(sound) / 48000 == pytest.approx(1, abs=0.1)
    assert np.abs(np.fft.rfft(sound, 48000)).argmax() == 440


def test_each_source_has_its_file_and_segments_lose_no_frame(clip, tmp_path):
    list(watch(clip, clip, record=tmp_path / "out.mp4", segment_seconds=0.4))
    segments = sorted(tmp_path.glob("out-exit-2-*.mp4"))
    assert [len(read_video(path)) for path in segments] == [12, 12, 6]
    assert len(list(tmp_path.iterdir())) == 6


def test_nothing_is_overwritten_unasked(clip, tmp_path):
    target = tmp_path / "out.mp4"
    target.write_text("precious")
    with pytest.raises(StreamspotError, match="--overwrite"):
        watch(clip, record=target)
    with pytest.raises(StreamspotError, match="no such file"):
        list(watch(tmp_path / "gone.mp4", record=target, overwrite=True))
    assert target.read_text() == "precious"
    list(watch(clip, record=target, overwrite=True))
    assert len(read_video(target)) == 30


def test_a_recording_survives_a_kill(clip, tmp_path):
    with running("run", clip, "--loop", "--frames", "--record", tmp_path / "out.mp4") as process:
        wait_until(lambda: len(process.lines) > 90)
    assert len(read_video(tmp_path / "out.mp4")) > 55


def test_a_full_disk_is_reported_and_events_go_on(tmp_path):
    frames = [*drifting("EXIT", 150), *[np.zeros((360, 640, 3), np.uint8)] * 45, *drifting("Hotel")]
    source, target = write_video(tmp_path / "long.mp4", frames), tmp_path / "out.mp4"
    list(watch(source, record=target))  # also fills the caches, which the limit would hit
    size = target.stat().st_size // 2

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    result = streamspot("run", source, "--record", target, "--overwrite", preexec_fn=limit_files)
    assert result.returncode == 1 and len(result.errors) == 1 and "out.mp4" in result.errors[0]
    assert story(result.lines)[-2:] == [("appeared", "Hotel"), ("lost", "Hotel")]
    with av.open(str(target)) as container:
        pictures = container.decode(video=0)
        assert [next(pictures).time for _ in range(30)][-1] > 0.9


@pytest.mark.parametrize("text", ["éàü", "Жук", "Έξοδος", "東京駅", "a…"])
def test_other_scripts_are_drawn(text):
    def drawn(text):
        image = np.zeros((200, 1200, 3), np.uint8)
        draw_words(image, [TrackedWord(text, 1, ((50, 90), (250, 90), (250, 150), (50, 150)), 1)])
        return image

    assert not np.array_equal(drawn(text), drawn("???"))
    assert not np.array_equal(drawn(text), drawn(text[::-1]))


def test_labels_leave_close_lines_of_words_uncovered():
    image = np.zeros((360, 640, 3), np.uint8)
    corners = [(x, y) for x in range(180, 460, 70) for y in range(120, 240, 24)]
    quads = [((x, y), (x + 68, y), (x + 68, y + 22), (x, y + 22)) for x, y in corners]
    draw_words(image, [TrackedWord("Word", 1, quad, n) for n, quad in enumerate(quads)])
    # Only the thin line from a label to its word may cross another.
    assert max(image[y + 3 : y + 20, x + 3 : x + 66].any(axis=2).mean() for x, y in corners) < 0.15
    assert image[:118].any(axis=2).sum() > 2000
