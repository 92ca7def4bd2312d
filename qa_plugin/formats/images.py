"""Photographs as cameras and phones save them, turned into upright RGB pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.types import check_limit

if TYPE_CHECKING:  # the slim install has no Pillow, so each function imports it
    from PIL.Image import Image

KEPT_SIDE = 1024  # no encoder looks at more, so a larger image is shrunk at once
MAX_PIXELS = 120_000_000
# A small file can unpack to gigabytes. A JPEG counts as decoded, at down to an eighth of its sides.
MAX_DECODED_PIXELS = 40_000_000
MAX_SIDE = 30_000

# Pillow knows many more, and hands some of those to other programs. HEIF needs pillow-heif.
_FORMATS = "JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF"
_ORIENTATION = 0x0112  # the EXIF tag
_TO_UPRIGHT = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def decoded(content: bytes) -> "Image":
    """The bytes of an image file, as `upright_rgb` gives them."""
    from PIL import Image

    Image.init()
    with _faults_as_input_errors():
        image = Image.open(io.BytesIO(content), formats=[f for f in _FORMATS if f in Image.OPEN])
        image.draft(None, (KEPT_SIDE // 2, KEPT_SIDE // 2))
    return upright_rgb(image, MAX_DECODED_PIXELS)


def upright_rgb(image: "Image", max_pixels: int = MAX_PIXELS) -> "Image":
    """A copy as a viewer would show it on white, at most `KEPT_SIDE` pixels a side."""
    from PIL import Image

    # Until `load`, only the header has been read.
    check_limit("the image", image.width * image.height, max_pixels, "pixels")
    check_limit("a side of the image", max(image.size), MAX_SIDE, "pixels")
    if not min(image.size):
        raise InputError("the image has no pixels")
    with _faults_as_input_errors():
        image.load()
        small = _in_eight_bits(image).convert("RGBA" if _has_alpha(image) else "RGB")
        small.thumbnail((KEPT_SIDE, KEPT_SIDE))
    if small.mode == "RGBA":
        small = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")
    turn = _TO_UPRIGHT.get(_orientation(image))
    return small.transpose(Image.Transpose[turn]) if turn else small


def square_pixels(image: "Image", side: int) -> numpy.ndarray:
    """(side, side, 3) bytes. It is stretched and not cropped: a question may be about an edge."""
    from PIL import Image

    return numpy.array(image.resize((side, side), Image.Resampling.BICUBIC))


def _has_alpha(image: "Image") -> bool:
    return image.mode in ("RGBA", "RGBa", "LA", "PA", "P") or "transparency" in image.info


def _in_eight_bits(image: "Image") -> "Image":
    """Pillow would clip deeper greys at 255, which leaves them nearly all white."""
    from PIL import Image

    if not image.mode.startswith(("I", "F")):
        return image
    greys = numpy.nan_to_num(numpy.array(image, numpy.float32), copy=False)
    # Only 16-bit images say which number is white.
    whites = (65_535,) if image.mode.startswith("I;16") else (1, 255, 65_535)
    brightest = greys.max()
    greys *= 255 / next((white for white in whites if white >= brightest), brightest)
    return Image.fromarray(greys.clip(0, 255, out=greys).round(out=greys).astype(numpy.uint8))


def _orientation(image: "Image") -> int:
    try:
        return int(image.getexif().get(_ORIENTATION, 1))
    except Exception:  # viewers too show a photograph whose EXIF data is damaged
        return 1


@contextmanager
def _faults_as_input_errors() -> Iterator[None]:
    from PIL import Image, UnidentifiedImageError

    try:
        yield
    except UnidentifiedImageError:
        raise InputError("not an image that can be read; save it as JPEG or PNG") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError("the image has too many pixels; save a smaller copy") from None
    except Exception as error:  # each of Pillow's decoders has its own kinds
        raise InputError(f"the image is damaged ({first_line(error)})") from None
