"""One name for each key, such as `ctrl+left`, whichever way the terminal encodes it."""

import io
import sys
import warnings
from collections.abc import Mapping
from functools import cache

from msgspec import Struct


class Key(Struct, frozen=True):
    name: str


class Typed(Struct, frozen=True):
    text: str


_BY_CHARACTER = {
    "\r": "enter",
    "\t": "tab",
    "\x1b": "escape",
    "\x7f": "backspace",
}
_BY_FINAL = {
    "A": "up",
    "B": "down",
    "C": "right",
    "D": "left",
    "H": "home",
    "F": "end",
    "Z": "shift+tab",
}
_BY_NUMBER = {1: "home", 3: "delete", 4: "end", 7: "home", 8: "end"}
_RXVT_AND_KEYPAD = {"\x1bOc": "ctrl+right", "\x1bOd": "ctrl+left", "\x1bOM": "enter"}
# kitty reports keys that have no character as code points for private use.
_PRIVATE_USE = range(0xE000, 0xF900)
_KITTY_KEYPAD = dict(enumerate("0123456789./*-+\r=,", 57399))
_KITTY_KEYPAD_MOVES = {
    **dict(enumerate(("left", "right", "up", "down"), 57417)),
    **{57423: "home", 57424: "end", 57426: "delete"},
}
_SHIFT, _ALT, _CTRL, _LOCKS = 1, 2, 4, 64 | 128
# Alt comes first, as it does in the name of a key that follows ESC.
_MODIFIERS = ((_ALT, "alt+"), (_CTRL, "ctrl+"), (_SHIFT, "shift+"))
_MODIFY_OTHER_KEYS = 27
# The line has no selection, so a key with Shift does what it does without.
_CAPABILITIES = {
    "up": ("kcuu1", "kri"),
    "down": ("kcud1", "kind"),
    "left": ("kcub1", "kLFT"),
    "right": ("kcuf1", "kRIT"),
    "home": ("khome", "kHOM"),
    "end": ("kend", "kEND"),
    "delete": ("kdch1", "kDC"),
    "enter": ("kent",),
    "shift+tab": ("kcbt",),
}


def character_key(character: str, *, alt: bool = False) -> Key:
    """Name the key for a control character, or for any character that followed ESC."""
    name = _BY_CHARACTER.get(character)
    if name is None:
        name = f"ctrl+{chr(ord(character) ^ 64)}" if character < " " else character
    return Key("alt+" * alt + name.lower())


def sequence_key(sequence: str) -> Key | Typed | None:
    """Decode a complete CSI or SS3 sequence. None for a terminal report or an unknown key."""
    if sequence in _RXVT_AND_KEYPAD:
        return Key(_RXVT_AND_KEYPAD[sequence])
    fields = [field.partition(":")[0] or "1" for field in sequence[2:-1].split(";")]
    if not all(field.isdecimal() for field in fields):
        return None
    number, modifiers, code, *_ = *map(int, fields), 1, 1
    held, final = (modifiers - 1) & ~_LOCKS, sequence[-1]
    if not 0 <= held <= _SHIFT | _ALT | _CTRL:
        return None
    if final == "u":
        return _code_point_key(number, held)
    if final == "~" and number == _MODIFY_OTHER_KEYS:
        return _code_point_key(code, held)
    name = _BY_NUMBER.get(number) if final == "~" else _BY_FINAL.get(final)
    return _modified(name, held) if name else None


def _code_point_key(code: int, held: int) -> Key | Typed | None:
    if code in _KITTY_KEYPAD_MOVES:
        return _modified(_KITTY_KEYPAD_MOVES[code], held)
    if code > sys.maxunicode or (code in _PRIVATE_USE and code not in _KITTY_KEYPAD):
        return None
    character = _KITTY_KEYPAD.get(code, chr(code))
    if character in _BY_CHARACTER:
        return _modified(_BY_CHARACTER[character], held)
    if not character.isprintable():
        return None
    if held & (_CTRL | _ALT):  # Ctrl+_ needs Shift on most keyboards.
        return _modified(character.lower(), held & ~_SHIFT)
    return Typed(character.upper() if held else character)


def _modified(name: str, held: int) -> Key:
    return Key("".join(prefix for bit, prefix in _MODIFIERS if held & bit) + name)


@cache
def terminfo_keys(term: str) -> Mapping[str, Key]:
    """The keys that only some terminals send, from the terminfo entry that `term` names."""
    if not term:
        return {}
    import blessed

    with warnings.catch_warnings(action="ignore"):  # It warns of a name that it does not know.
        # Given no real stream, it cannot query the terminal and take the user's keys.
        entry = blessed.Terminal(kind=term, stream=io.StringIO(), force_styling=True)
    return {
        sequence: Key(name)
        for name, capabilities in _CAPABILITIES.items()
        for capability in capabilities
        if (sequence := str(getattr(entry, capability)))
    }
