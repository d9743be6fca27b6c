"""Webcams, through the FFmpeg input device of each system."""

import sys
from pathlib import Path

import av

from streamspot.errors import StreamspotError
from streamspot.sources.settings import SourceConfig

DRIVERS = {"darwin": "avfoundation", "win32": "dshow"}
COMPRESSED_FORMATS = ("mjpeg", "h264", "hevc")


def system_driver() -> str:
    return DRIVERS.get(sys.platform, "v4l2")


def list_cameras() -> list[tuple[str, str]]:
    """What to pass as the source for each camera, and its description."""
    try:
        devices = av.enumerate_input_devices(system_driver())
    except av.FFmpegError as error:
        raise StreamspotError(f"cannot list cameras: {error.strerror}") from error
    return [
        (f"camera:{device.name}", device.description)
        for device in devices
        if "video" in device.media_types or not device.media_types
    ]


def camera_input(device: str, config: SourceConfig) -> tuple[str, str, dict[str, str]]:
    """The name, format and options with which FFmpeg opens a camera."""
    driver = config.driver or system_driver()
    options = {"video_size": config.size, "framerate": config.rate and f"{config.rate:g}"}
    if driver == "v4l2":
        name = f"/dev/video{device}" if device.isdigit() else str(Path(device))
        options |= {"input_format": config.format, "timestamps": "abs"}
    elif driver == "avfoundation":
        # Its own default, 29.97, is refused by most cameras.
        name = f"{device}:none"
        options |= {"pixel_format": config.format, "framerate": options["framerate"] or "30"}
    elif driver == "dshow":
        name = f"video={_numbered(device) if device.isdigit() else device}"
        options["vcodec" if config.format in COMPRESSED_FORMATS else "pixel_format"] = config.format
    else:
        name = device
    return name, driver, {key: str(value) for key, value in options.items() if value}


def _numbered(number: str) -> str:
    names = [name.removeprefix("camera:") for name, _ in list_cameras()]
    return names[int(number)] if int(number) < len(names) else number
