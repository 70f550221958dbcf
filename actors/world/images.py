"""Checks an image, and converts or scales one that a provider would refuse."""

import io
import warnings
import zlib
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from events.content import Content, MediaPart, Source
from events.media import JPEG, PNG
from store.blobs import Blobs

if TYPE_CHECKING:
    from PIL.Image import Image

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHECKED_CHUNKS = 32
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_LIMIT_BYTES = 7_000_000
"""The strictest provider takes 10 MB of base64."""
_LIMIT_SIDE_PIXELS = 2000
"""Claude's limit once a request has over 20 images, which any conversation may come to."""
_SCALED_SIDES_PIXELS = (_LIMIT_SIDE_PIXELS, 1024, 512, 256)
_PIXELS_PER_TOKEN = 750
_MOST_TOKENS = 1600
_ORIENTATION_TAG = 0x0112


class NotAnImage(ValueError):
    pass


class ImageTooLarge(ValueError):
    pass


class Picture(NamedTuple):
    data: bytes
    media_type: str
    width: int
    height: int

    def stored(self, blobs: Blobs, source: Source) -> MediaPart:
        tokens = min(self.width * self.height // _PIXELS_PER_TOKEN + 1, _MOST_TOKENS)
        content = Content(blob=blobs.put(self.data), size_bytes=len(self.data), tokens=tokens)
        return MediaPart(source, content, self.media_type)


def fit_image(
    data: bytes, accepted: Collection[str] = (PNG, JPEG), limit_bytes: int = _LIMIT_BYTES
) -> Picture:
    """The same bytes if they will do, else a PNG or JPEG of the first frame. It blocks."""
    limit_bytes = min(limit_bytes, _LIMIT_BYTES)
    data = _without_damaged_extras(data)
    image, is_plain = _open(data)
    media_type = f"image/{image.format}".lower()
    fits = len(data) <= limit_bytes and max(image.size) <= _LIMIT_SIDE_PIXELS
    if is_plain and fits and media_type in accepted:
        return Picture(data, media_type, *image.size)
    # A photograph would grow as a PNG, and a drawing would blur as a JPEG.
    formats = ("JPEG",) if image.format in ("JPEG", "MPO") else ("PNG", "JPEG")
    image = _upright_in_eight_bits(image)
    for side in _SCALED_SIDES_PIXELS:
        image.thumbnail((side, side))
        for name in formats:
            if len(encoded := _encode(image, name)) <= limit_bytes:
                return Picture(encoded, f"image/{name.lower()}", *image.size)
    raise ImageTooLarge(f"it does not fit in {limit_bytes:,} bytes even when scaled down")


def _without_damaged_extras(data: bytes) -> bytes:
    """Viewers skip an optional chunk of a PNG whose checksum is wrong. Pillow refuses the file."""
    position = len(_PNG_SIGNATURE)
    for _ in range(_CHECKED_CHUNKS if data.startswith(_PNG_SIGNATURE) else 0):
        end = position + 12 + int.from_bytes(data[position : position + 4])
        kind = data[position + 4 : position + 8]
        if end > len(data) or kind == b"IDAT":
            break
        is_intact = zlib.crc32(data[position + 4 : end - 4]).to_bytes(4) == data[end - 4 : end]
        if kind[:1].islower() and not is_intact:
            data = data[:position] + data[end:]
        else:
            position = end
    return data


def _open(data: bytes) -> tuple["Image", bool]:
    """The decoded image, and whether it is a single upright frame."""
    from PIL import Image

    warnings.filterwarnings("ignore", module=r"PIL\.")  # They would land in the live screen.
    warnings.filterwarnings("error", category=Image.DecompressionBombWarning)
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        is_still = not getattr(image, "is_animated", False)
        is_upright = image.getexif().get(_ORIENTATION_TAG, 1) == 1
        image.load()
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        limit = (Image.MAX_IMAGE_PIXELS or 0) // 1_000_000
        raise ImageTooLarge(f"it is over the limit of {limit} megapixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data.
        raise NotAnImage("it is damaged, or not an image") from error
    return image, is_still and is_upright


def _upright_in_eight_bits(image: "Image") -> "Image":
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # A plain conversion would clip nearly all to white.
        image = image.convert("F")
        brightest = image.getextrema()[1]
        scale = 255 / brightest if isinstance(brightest, float) and brightest > 0 else 1
        image = image.point(lambda value: value * scale)
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _encode(image: "Image", format_name: str) -> bytes:
    from PIL import Image

    if format_name == "JPEG" and image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    buffer = io.BytesIO()
    image.save(buffer, format_name, quality=90)
    return buffer.getvalue()
