"""The pixels of ROS's images."""

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image

from streamspot import StreamspotError
from streamspot.sources.images import decode_image

# Each encoding's bytes in a value, its values in a pixel, and OpenCV's conversion to RGB or grey.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **dict.fromkeys(["mono8", "8UC1"], (1, 1, None)),
    **dict.fromkeys(["mono16", "16UC1"], (2, 1, None)),
    **dict.fromkeys(["yuv422", "uyvy"], (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    "8UC3": (1, 3, cv2.COLOR_BGR2RGB),
    **{
        f"{layout}{8 * size}": (size, channels, conversion)
        for size in (1, 2)
        for layout, channels, conversion in [
            ("rgb", 3, None),
            ("bgr", 3, cv2.COLOR_BGR2RGB),
            ("rgba", 4, cv2.COLOR_RGBA2RGB),  # a camera's alpha means nothing, and may be 0
            ("bgra", 4, cv2.COLOR_BGRA2RGB),
            ("bayer_rggb", 1, cv2.COLOR_BayerRGGB2RGB),
            ("bayer_bggr", 1, cv2.COLOR_BayerBGGR2RGB),
            ("bayer_gbrg", 1, cv2.COLOR_BayerGBRG2RGB),
            ("bayer_grbg", 1, cv2.COLOR_BayerGRBG2RGB),
        ]
    },
}


def pixels_of(image: Image | CompressedImage) -> np.ndarray:
    """RGB or grey, in 8 or 16 bits."""
    if isinstance(image, CompressedImage):
        return decode_image(bytes(image.data))
    if image.encoding not in ENCODINGS:
        raise StreamspotError(f"the encoding {image.encoding!r} is unknown; publish rgb8 or mono8")
    size, channels, conversion = ENCODINGS[image.encoding]
    stored = np.dtype(f"{'>' if image.is_bigendian else '<'}u{size}")
    try:
        rows = np.frombuffer(image.data, stored).reshape(image.height, image.step // size)
        pixels = rows[:, : image.width * channels].reshape(image.height, image.width, channels)
        pixels = pixels.astype(f"=u{size}", copy=False)
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except (ValueError, cv2.error):
        raise StreamspotError(
            f"{len(image.data)} bytes in rows of {image.step} are no "
            f"{image.width}x{image.height} {image.encoding} image"
        ) from None
