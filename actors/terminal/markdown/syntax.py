"""Syntax highlighting: pygments' tokens as theme roles."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from actors.terminal.text import Line, Segment, plain
from events.text import printable

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Some lexers backtrack badly on minified code.
LINE_LIMIT_CHARACTERS = 1000

_NO_LANGUAGE = ("", "text", "txt", "plain", "plaintext", "output")
_ALIASES = {"yml": "yaml", "jsonc": "json", "jsonl": "json", "h": "c", "env": "bash"}
_ROLES = {
    "Comment": "comment",
    "Comment.Preproc": "keyword",
    "Comment.PreprocFile": "string",
    "Generic.Deleted": "removed",
    "Generic.Heading": "strong",
    "Generic.Inserted": "added",
    "Generic.Prompt": "muted",
    "Generic.Subheading": "hunk",
    "Keyword": "keyword",
    "Keyword.Constant": "number",
    "Keyword.Type": "type",
    "Literal.Number": "number",
    "Literal.String": "string",
    "Name.Attribute": "property",
    "Name.Builtin": "builtin",
    "Name.Class": "type",
    "Name.Constant": "number",
    "Name.Decorator": "function",
    "Name.Exception": "type",
    "Name.Function": "function",
    "Name.Tag": "property",
    "Name.Variable": "builtin",
    "Operator.Word": "keyword",
}


class Lexed(NamedTuple):
    line: Line
    ends_in_literal: bool
    """Whether the line ends inside a string or a block comment."""


def highlight(code: str, language: str) -> list[Line]:
    """`language` is a name such as `python`, or a file name. An unknown one gives no colour."""
    return [each.line for each in lex(printable_lines(code), language)]


def printable_lines(text: str) -> list[str]:
    return printable(text).removesuffix("\n").split("\n") if text else []


def lex(lines: list[str], language: str, suffix: str = "") -> list[Lexed]:
    """The lexer can look ahead into `suffix`, which is not a part of the result."""
    lexed: list[Lexed] = []
    if lines and (lexer := _lexer(language.lower())):
        short = (line if len(line) <= LINE_LIMIT_CHARACTERS else "" for line in lines)
        lexed = _lexed(lexer, "\n".join([*short, suffix]), len(lines))
    lexed += [Lexed([], False)] * (len(lines) - len(lexed))
    # A few lexers rewrite their input, and the text matters more than its colour.
    return [
        each if plain(each.line) == line else each._replace(line=[Segment(line)] if line else [])
        for line, each in zip(lines, lexed, strict=True)
    ]


def _lexed(lexer: "Lexer", source: str, line_count: int) -> list[Lexed]:
    lexed: list[Lexed] = []
    line: Line = []
    for _, kind, text in lexer.get_tokens_unprocessed(source):
        role, is_literal = _meaning(kind)
        if "\n" in text:
            *ended, text = text.split("\n")
            for part in ended:
                lexed.append(Lexed([*line, Segment(part, role)] if part else line, is_literal))
                line = []
            if len(lexed) >= line_count:
                break
        if line and line[-1].style == role:
            line[-1] = Segment(line[-1].text + text, role)
        elif text:
            line.append(Segment(text, role))
    return lexed[:line_count]


@cache
def _meaning(kind: tuple[str, ...]) -> tuple[str, bool]:
    """A token's role, and whether it can run over lines."""
    names = [".".join(kind[:length]) for length in range(len(kind), 0, -1)]
    role = next((_ROLES[name] for name in names if name in _ROLES), "")
    return role, "Literal.String" in names or names[:1] in (["Comment"], ["Comment.Multiline"])


@lru_cache(maxsize=128)
def _lexer(language: str) -> "Lexer | None":
    if language in _NO_LANGUAGE:
        return None
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        if "." in language or "/" in language:
            return get_lexer_for_filename(language)
        return get_lexer_by_name(_ALIASES.get(language, language))
    except ClassNotFound:
        return None
