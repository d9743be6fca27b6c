"""Rendered signs and videos, so that tests read real text without any data set."""

from fractions import Fraction

import av
import cv2
import numpy as np

from streamspot.outputs.files.typeface import face_for

# Seven segments, from the top clockwise and then the middle, as ends in a cell of 1 by 2.
SEGMENTS = [
    (0, 0, 1, 0),
    (1, 0, 1, 1),
    (1, 1, 1, 2),
    (0, 2, 1, 2),
    (0, 1, 0, 2),
    (0, 0, 0, 1),
    (0, 1, 1, 1),
]
LIT = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]


def backdrop(size=(640, 360), seed=0):
    """Soft blotches: no text, but enough texture for optical flow."""
    coarse = np.random.default_rng(seed).integers(
        90, 200, (size[1] // 30 + 1, size[0] // 30 + 1, 3)
    )
    return cv2.resize(coarse.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def paint_sign(image, text, centre, height=44):
    """White on dark blue. `height` is the font's size in pixels."""
    font, (x, y) = face_for(text), map(round, centre)
    width = cv2.getTextSize((0, 0), text, (0, 0), font, height, 600)[2]
    reach = (width + height) // 2
    cv2.rectangle(image, (x - reach, y - height), (x + reach, y + height), (20, 50, 120), -1)
    cv2.putText(image, text, (x - width // 2, y + height * 3 // 8), (255,) * 3, font, height, 600)
    return image


def sign(text, size=(640, 360), centre=None, height=44):
    return paint_sign(backdrop(size), text, centre or (size[0] / 2, size[1] / 2), height)


def drifting(text, count=30, size=(640, 360)):
    """A sign that moves to and fro."""
    for index in range(count):
        yield sign(text, size, (size[0] / 2 + 40 * np.sin(index * np.pi / 15), size[1] / 2))


def write_video(path, frames, rate=30, codec="libx264", pixels="yuv420p", times=None, **settings):
    """`settings` are `sound`, the container's `options` and the encoder's `keyframes`."""
    with av.open(str(path), "w", options=settings.get("options", {})) as container:
        options = {"g": str(settings.get("keyframes", 15)), "preset": "ultrafast", "bf": "0"}
        options["x265-params"] = "log-level=none:bframes=0"
        frames = list(frames)
        video = container.add_stream(codec, rate, options)
        video.height, video.width = frames[0].shape[:2]
        video.pix_fmt, video.codec_context.time_base = pixels, Fraction(1, 3000)
        audio = container.add_stream("aac", 44100) if settings.get("sound") else None
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.time_base = Fraction(1, 3000)
            frame.pts = round(3000 * (times[index] if times else index / rate))
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if audio:
            wave = np.sin(np.arange(44100 * len(frames) // rate) * 2 * np.pi * 440 / 44100) / 2
            tone = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
            tone.sample_rate, tone.pts = 44100, 0
            container.mux([*audio.encode(tone), *audio.encode(None)])
    return path


def read_video(path):
    """Each frame's time and pixels."""
    with av.open(str(path)) as container:
        return [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]


def segment_ink(text, unit):
    """A display's digits, each in a cell that starts at 0.7 units and is 1.6 wide."""
    pixels, pitch = np.zeros((4 * unit, 2 * unit + round(1.6 * unit * len(text))), np.float32), 1.6
    place, thickness = 0, max(2, unit // 6)
    for character in text:
        if character == ".":
            cv2.circle(
                pixels, (round(unit * (0.7 + pitch * place)), 3 * unit), thickness - 1, 1, -1
            )
            continue
        for segment in "6" if character == "-" else LIT[int(character)]:
            ends = np.reshape(SEGMENTS[int(segment)], (2, 2)) + np.array([1 + pitch * place, 1])
            start, end = np.rint(unit * (0.87 * ends + 0.13 * ends[::-1])).astype(int).tolist()
            cv2.line(pixels, start, end, 1, thickness)
        place += 1
    return pixels
