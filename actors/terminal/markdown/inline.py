"""Emphasis, inline code and links."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from actors.terminal.markdown.spans import CJK, LITERAL, STARS_IN_A_WORD, scan
from actors.terminal.text import Line, Segment, plain
from events.regex import regex
from events.text import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_MARKUP = re.compile(r"[\\`*\n]|~~|\]\(|&#?\w+;|<(?:br|[\w+.-]+[:@])|_(?<![^\W_]_)", re.IGNORECASE)
# Most markup is a lone code span or a few bold words, which need no parser.
_SIMPLE_SPAN = re.compile(
    r"(?<![^ (])(?:`([^`\s](?:[^`\n]*[^`\s])?)`|\*\*(\w[\w ,.:'/-]*)(?<! )\*\*)(?=$|[ ,.:;)])"
)
_URL = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)\]'\"])")
_LITERAL = re.compile(LITERAL)
_STARS = re.compile(r"\*+")
_CJK = regex(f"[{CJK}]")
_BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
_ROLES = {"strong": "strong", "em": "emphasis", "s": "strike", "a": "link"}


def inline(source: str, style: str = "") -> list[Line]:
    """Render inline markup. The result has one line, plus one for each line break."""
    parts = _SIMPLE_SPAN.split(source)
    if _MARKUP.search(" ".join(parts[::3])):
        return _parsed(source, style)
    line = _text(parts[0], style)
    for code, bold, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if bold and "_" in bold:
            return _parsed(source, style)
        line.append(Segment(code or bold, f"{style} {'code' if code else 'strong'}".lstrip()))
        line += _text(text, style)
    return [line]


def _text(text: str, style: str) -> Line:
    if "://" not in text:
        return [Segment(text, style)] if text else []
    styles = style, f"{style} link".lstrip()
    return [Segment(part, styles[index % 2]) for index, part in enumerate(_URL.split(text)) if part]


def _parsed(source: str, style: str) -> list[Line]:
    parser = _parser()
    lines: list[Line] = [[]]
    _add_tokens(parser.inline.parse(source, parser, {}, []), style.split(), lines)
    return lines


def _add_tokens(tokens: list["Token"], roles: list[str], lines: list[Line]) -> None:
    url = ""
    for token in tokens:
        if token.nesting > 0:
            roles = [*roles, _ROLES[token.tag]]
            url = str(token.attrs.get("href", url))
        elif token.nesting < 0:
            roles = roles[:-1]
            if token.tag == "a":
                _add_url(url, roles, lines[-1])
        elif token.type == "image":
            _add_tokens(token.children or [], [*roles, "link"], lines)
            _add_url(str(token.attrs["src"]), roles, lines[-1])
        elif token.type in ("softbreak", "hardbreak"):
            lines.append([])
        elif token.type == "code_inline":
            lines[-1].append(Segment(token.content, " ".join([*roles, "code"])))
        else:
            lines[-1] += _text(_decoded(token.content), " ".join(roles))


def _add_url(url: str, roles: list[str], line: Line) -> None:
    if not plain(line).endswith(url.removeprefix("mailto:")):
        line.append(Segment(f" ({_decoded(url)})", " ".join([*roles, "url"])))


def _decoded(text: str) -> str:
    """Remove the control characters that decoding an entity such as `&#10;` may have produced."""
    return text if text.isprintable() else printable(text).replace("\n", " ")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
    # Link addresses are left as written, since they are shown and not followed.
    vars(parser).update(normalizeLink=str, normalizeLinkText=str, validateLink=lambda url: True)
    parser.inline.ruler.before("emphasis", "chat", _chat_rule)
    return parser


def _chat_rule(state: "StateInline", silent: bool) -> bool:
    """An inline rule for what models mean differently from CommonMark, such as `2**n` or <br>."""
    source, start = state.src, state.pos
    if silent or source[start] not in "*_<":
        return False
    if tag := _BREAK_TAG.match(source, start, state.posMax):
        state.push("hardbreak", "br", 0)
        state.pos = tag.end()
        return True
    literal = _LITERAL.match(source, start, state.posMax)
    stars = STARS_IN_A_WORD.match(source, start, state.posMax)
    if stars and start not in _closed_at(source):
        literal = stars
    if literal:
        state.pending += literal[0]
        state.pos = literal.end()
        return True
    return _cjk_emphasis(state)


@lru_cache(maxsize=2)
def _closed_at(source: str) -> set[int]:
    """Cached, since a scan for each star would be quadratic."""
    return scan(source).closed_at


def _cjk_emphasis(state: "StateInline") -> bool:
    """Allow emphasis next to CJK text, which lacks the spaces that CommonMark requires."""
    from markdown_it.rules_inline import emphasis

    stars = _STARS.match(state.src, state.pos, state.posMax)
    if not stars:
        return False
    before = state.src[stars.start() - 1 : stars.start()] or " "
    after = state.src[stars.end() : stars.end() + 1] or " "
    if not _CJK.search(before + after):
        return False
    emphasis.tokenize(state, False)
    for delimiter in state.delimiters[-len(stars[0]) :]:
        delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True
