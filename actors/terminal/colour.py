"""How many colours a terminal has, and the nearest that it can show."""

import colorsys
import math
from collections.abc import Mapping
from functools import cache
from itertools import product

TRUECOLOR = 1 << 24
NO_COLOUR = 0

Rgb = tuple[int, int, int]

_TRUECOLOR_TERMS = ("direct", "truecolor", "kitty", "ghostty", "alacritty", "wezterm", "foot")
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)
_GRAY_CHROMA_LIMIT = 32
# The upper hue of each of red, yellow, green, cyan, blue, magenta and red again, in degrees.
_HUE_CODES = ((18, 31), (70, 33), (160, 32), (198, 36), (250, 34), (335, 35), (360, 31))


def detect_depth(environment: Mapping[str, str]) -> int:
    """The number of colours: TRUECOLOR, 256, 16 or NO_COLOUR. The caller checks for a pipe."""
    term = environment.get("TERM", "").lower()
    if environment.get("NO_COLOR") or term in ("dumb", "vt52", "vt100", "vt102", "vt220"):
        return NO_COLOUR
    colour_term = environment.get("COLORTERM", "").lower()
    if colour_term in ("truecolor", "24bit") or any(name in term for name in _TRUECOLOR_TERMS):
        return TRUECOLOR
    if "256" in term:
        return 256
    return 16 if term or colour_term else NO_COLOUR


def foreground_code(rgb: Rgb, depth: int) -> str:
    """The SGR parameters that select `rgb`, or the nearest colour of the same hue."""
    if depth >= TRUECOLOR:
        return "38;2;{};{};{}".format(*rgb)
    if depth >= 256:
        return f"38;5;{_nearest_of_256(rgb)}"
    return str(_nearest_of_16(rgb))


def background_code(rgb: Rgb, depth: int) -> str:
    """Empty with 16 colours, since none of those is faint enough to read text on."""
    return "4" + foreground_code(rgb, depth)[1:] if depth >= 256 else ""


def _is_gray(rgb: Rgb) -> bool:
    return max(rgb) - min(rgb) < _GRAY_CHROMA_LIMIT


def _hue_degrees(rgb: Rgb) -> float:
    return colorsys.rgb_to_hsv(*rgb)[0] * 360


@cache
def _coloured_cube() -> list[tuple[int, Rgb, float]]:
    """The number, colour and hue of each entry of the 256 that is not a gray."""
    cube = enumerate(product(_CUBE_LEVELS, _CUBE_LEVELS, _CUBE_LEVELS), 16)
    return [(number, rgb, _hue_degrees(rgb)) for number, rgb in cube if not _is_gray(rgb)]


@cache
def _nearest_of_256(rgb: Rgb) -> int:
    if _is_gray(rgb):
        return 232 + min(max(round((sum(rgb) / 3 - 8) / 10), 0), 23)
    hue = _hue_degrees(rgb)
    distances = (
        (math.dist(rgb, other) + 2 * (180 - abs(180 - abs(hue - other_hue))), number)
        for number, other, other_hue in _coloured_cube()
    )
    return min(distances)[1]


def _nearest_of_16(rgb: Rgb) -> int:
    """Pick one of 16 colours by hue alone. By distance, every soft colour would become gray."""
    if _is_gray(rgb):
        return 90 if 64 <= max(rgb) < 192 else 39
    code = next(code for limit, code in _HUE_CODES if _hue_degrees(rgb) <= limit)
    # Plain blue is close to black in many palettes.
    return code + 60 if max(rgb) >= (200 if code == 34 else 235) else code
