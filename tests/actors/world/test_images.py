import io
import random

import pytest
from PIL import Image

from actors.world.images import ImageTooLarge, NotAnImage, fit_image


def saved(image, format_name, **options):
    buffer = io.BytesIO()
    image.save(buffer, format_name, **options)
    return buffer.getvalue()


def opened(picture):
    return Image.open(io.BytesIO(picture.data))


@pytest.mark.parametrize("format_name", ["PNG", "JPEG"])
def test_an_acceptable_image_keeps_its_bytes(format_name):
    data = saved(Image.new("RGB", (4, 2)), format_name)
    assert fit_image(data) == (data, f"image/{format_name.lower()}", 4, 2)


@pytest.mark.parametrize(
    ("format_name", "mode"), [("BMP", "RGB"), ("TIFF", "CMYK"), ("GIF", "P"), ("WEBP", "RGBA")]
)
def test_another_format_becomes_png(format_name, mode):
    assert opened(fit_image(saved(Image.new(mode, (4, 2)), format_name))).format == "PNG"


def test_an_animation_gives_its_first_frame():
    red, blue = (Image.new("RGB", (2, 2), colour) for colour in ("red", "blue"))
    picture = fit_image(saved(red, "GIF", save_all=True, append_images=[blue]), ["image/gif"])
    assert (picture.media_type, opened(picture).getpixel((0, 0))) == ("image/png", (255, 0, 0))


def test_sixteen_bits_keep_their_greys():
    image = Image.new("I;16", (2, 1), 60_000)
    image.putpixel((0, 0), 30_000)
    assert opened(fit_image(saved(image, "TIFF"))).getpixel((0, 0))[0] in (127, 128)


def test_a_photograph_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert opened(fit_image(saved(Image.new("RGB", (4, 2)), "JPEG", exif=exif))).size == (2, 4)


def test_a_wide_or_heavy_image_is_scaled():
    assert fit_image(saved(Image.new("L", (9000, 9)), "PNG")).width == 2000
    noise = Image.frombytes("L", (600, 600), random.Random(0).randbytes(360_000))
    assert len(fit_image(saved(noise, "PNG"), limit_bytes=100_000).data) <= 100_000


def test_too_many_pixels_and_damage_are_refused():
    with pytest.raises(ImageTooLarge, match="89 megapixels"):
        fit_image(saved(Image.new("1", (10_000, 10_000)), "PNG"))
    with pytest.raises(NotAnImage):
        fit_image(saved(Image.effect_noise((50, 50), 9), "PNG")[:200])


def test_a_damaged_colour_profile_is_dropped_as_viewers_drop_it():
    plain = saved(Image.new("RGB", (4, 2)), "PNG")
    data = bytearray(saved(Image.new("RGB", (4, 2)), "PNG", icc_profile=b"profile"))
    data[data.index(b"iCCP") + 5] ^= 1
    assert fit_image(bytes(data)).data == plain
