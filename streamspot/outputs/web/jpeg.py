"""Pictures for the page."""

import cv2

from streamspot.geometry import Pixels
from streamspot.pixels import halved

QUALITY = 80


def jpeg_of(image: Pixels, size: tuple[int, int]) -> bytes:
    """Halved until it is no wider and no higher than `size`."""
    while (image.shape[1] > size[0] or image.shape[0] > size[1]) and min(image.shape[:2]) > 1:
        image = halved(image)
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
