"""Still images, decoded to upright RGB."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from streamspot.errors import StreamspotError, cause_of
from streamspot.geometry import Pixels
from streamspot.pixels import MAX_PIXELS, rgb_of

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "TIFF"]


def images_in(folder: Path) -> list[Path]:
    """The images directly in a folder, without hidden ones such as macOS's `._` files."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
    )


def read_image(path: Path) -> Pixels:
    try:
        if path.is_file() and path.stat().st_size == 0:
            raise StreamspotError("the file is empty")
        return decode_image(path)
    except (OSError, StreamspotError) as error:
        raise StreamspotError(f"{path}: {cause_of(error)}") from error


def decode_image(source: Path | bytes) -> Pixels:
    too_large = f"the image has over {MAX_PIXELS // 10**6} million pixels, which is the limit"
    try:
        with _opened(source) as image:
            if image.width * image.height > MAX_PIXELS:
                raise StreamspotError(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I;16"):
                return rgb_of(np.asarray(image))
            mode = "RGBA" if image.has_transparency_data else "RGB"
            return rgb_of(np.asarray(image if image.mode == mode else image.convert(mode)))
    except Image.DecompressionBombError as error:
        raise StreamspotError(too_large) from error
    except UnidentifiedImageError as error:
        raise StreamspotError("not a JPEG, PNG, WebP, BMP or TIFF image") from error
    except (SyntaxError, ValueError) as error:
        raise StreamspotError(f"damaged image ({cause_of(error)})") from error


def _opened(source: Path | bytes) -> Image.Image:
    # Pillow warns below our own limit.
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, "r", FORMATS)
