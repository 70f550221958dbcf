"""Themes: YAML files that give each role a style, and the painting of lines with them."""

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from actors.terminal.colour import NO_COLOUR, background_code, detect_depth, foreground_code
from actors.terminal.text import Segment
from events.regex import regex
from events.text import printable
from store.config.yamlfile import Document, read_yaml
from store.errors import TroupeError
from store.parse_cache import parsed_once

BUILT_IN = Path(__file__).parent / "themes"
# The root of every chain of `extends`. Its keys are the list of roles.
_BASE = "plain"
_DEFAULT = "auto"
_ATTRIBUTES = {
    "bold": "1",
    "dim": "2",
    "italic": "3",
    "underline": "4",
    "reverse": "7",
    "strike": "9",
}
_ANSI_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_NAMED_COLOURS = {
    "default": "39",
    **{name: str(30 + index) for index, name in enumerate(_ANSI_NAMES)},
    **{f"bright-{name}": str(90 + index) for index, name in enumerate(_ANSI_NAMES)},
}
_HEX = regex(r"#[0-9a-f]{6}")


class Style(NamedTuple):
    """A role's appearance, as the parameters of an SGR escape sequence."""

    colour: str = ""
    attributes: tuple[str, ...] = ()
    background: str = ""


class Theme:
    def __init__(self, styles: Mapping[str, Style], ascii: bool, depth: int) -> None:
        self.ascii = ascii
        """Whether bullets, rules and gutters should be drawn in ASCII."""
        self.styles = styles
        self.depth = depth
        self._openers: dict[str, str] = {}

    def paint(self, line: Sequence[Segment]) -> str:
        """The line as terminal output. It starts and ends in the terminal's default style.

        An empty last segment with a background carries that to the window's edge.
        """
        parts, current = [], ""
        for text, style in line:
            if not text.isprintable():
                text = printable(text).replace("\n", " ").encode(errors="replace").decode()
            if not text:
                continue
            opener = self._openers.get(style)
            if opener is None:
                opener = self._openers[style] = self._opener(style)
            if opener != current:
                parts.append("\x1b[0m" + opener if current else opener)
                current = opener
            parts.append(text)
        if line and not line[-1].text and "48;" in (band := self._opener(line[-1].style)):
            parts += "\x1b[0m", band, "\x1b[K"
            current = band
        return "".join(parts) + ("\x1b[0m" if current else "")

    def _opener(self, roles: str) -> str:
        styles = [self.styles[role] for role in roles.split() if role in self.styles]
        codes = sorted({code for style in styles for code in style.attributes})
        codes += [style.colour for style in styles if style.colour][-1:]
        codes += [style.background for style in styles if style.background][-1:]
        return f"\x1b[{';'.join(codes)}m" if codes and self.depth != NO_COLOUR else ""


def theme_names(themes_dir: Path) -> list[str]:
    """List the built-in themes, then the user's."""
    return list(_files(BUILT_IN) | _files(themes_dir))


def load_theme(name: str, themes_dir: Path, depth: int) -> Theme:
    """Load a theme by name. A user's file wins over a built-in theme of the same name."""
    files = _files(BUILT_IN) | _files(themes_dir)
    if name not in files:
        raise TroupeError(
            f"There is no theme `{name}`. Pick one of {', '.join(files)}, "
            f"or create {themes_dir / f'{name}.yaml'}."
        )
    chain = _with_ancestors(_read(files[name]))
    roles = [key for key in chain[0].values if key != "ascii"]
    styles, ascii = {}, False
    for document in chain:
        for key, value in document.values.items():
            if key in roles:
                styles[key] = _style(document, key, depth)
            elif key == "ascii":
                if not isinstance(value, bool):
                    raise document.error(key, "`ascii` must be true or false")
                ascii = value
            elif key != "extends":
                known = [*roles, "ascii", "extends"]
                choices = difflib.get_close_matches(key, known, n=1) or known
                raise document.error(key, f"`{key}` is not a role. Try {', '.join(choices)}.")
    return Theme(styles, ascii, depth)


def theme_or_default(name: str, themes: Path, environment: Mapping[str, str]) -> tuple[Theme, str]:
    """The named theme, or else the built-in `plain` with the reason why."""
    depth = detect_depth(environment)
    try:
        return load_theme(name, themes, depth), ""
    except TroupeError as error:
        return load_theme("plain", BUILT_IN, depth), str(error)


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted([*folder.glob("*.yml"), *folder.glob("*.yaml")])}


def _read(path: Path) -> Document:
    if path.parent != BUILT_IN:
        return read_yaml(path)
    document = Document(path, "")
    document.values = _built_in_values()[path.stem]
    return document


@cache
def _built_in_values() -> dict[str, dict[str, Any]]:
    return parsed_once(BUILT_IN, ".yaml", _parse_built_in, dict[str, dict[str, Any]])


def _parse_built_in() -> dict[str, dict[str, Any]]:
    return {name: read_yaml(path).values for name, path in _files(BUILT_IN).items()}


def _with_ancestors(document: Document) -> list[Document]:
    """List a theme's ancestors, base first, then itself. Only built-in themes can be extended."""
    built_in = _files(BUILT_IN)
    if document.path == built_in[_BASE]:
        return [document]
    parent = str(document.values.get("extends", _DEFAULT))
    if parent not in built_in:
        raise document.error("extends", f"`extends` must be one of {', '.join(built_in)}")
    return [*_with_ancestors(_read(built_in[parent])), document]


def _style(document: Document, role: str, depth: int) -> Style:
    value = document.values[role]
    if not isinstance(value, str):
        raise document.error(role, f'write the style in quotes, as in {role}: "bold #3b82f6"')
    colour, background, attributes = "", "", []
    for word in re.findall(r"(?:on )?\S+", " ".join(value.lower().split())):
        if word.startswith("on ") and _HEX.fullmatch(word[3:]):
            red, green, blue = bytes.fromhex(word[4:])
            background = background_code((red, green, blue), depth)
        elif word in _ATTRIBUTES:
            attributes.append(_ATTRIBUTES[word])
        elif word in _NAMED_COLOURS:
            colour = _NAMED_COLOURS[word]
        elif _HEX.fullmatch(word):
            red, green, blue = bytes.fromhex(word[1:])
            colour = foreground_code((red, green, blue), depth)
        else:
            raise document.error(
                role,
                f"`{word}` is not a style. Use #rrggbb, a colour name such as blue or "
                f"bright-blue, on #rrggbb for a background, or {', '.join(_ATTRIBUTES)}.",
            )
    return Style(colour, tuple(attributes), background)
