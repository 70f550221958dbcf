"""Markdown as a tree of known tags. The page builds DOM from it, and never parses text as HTML."""

from collections.abc import Iterable
from functools import cache
from urllib.parse import unquote

import msgspec
from markdown_it import MarkdownIt
from markdown_it.token import Token

_LINK_SCHEMES = ("http://", "https://")


class Node(msgspec.Struct, array_like=True, omit_defaults=True):
    tag: str
    children: list["Node | str"]
    detail: str = ""
    """The address of a link or of a `path` (one that is not followed), or a list's first number."""


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def prose(text: str) -> Node:
    return _tree("div", _parser().parse(text))


def _tree(tag: str, tokens: Iterable[Token]) -> Node:
    path = [Node(tag, [])]
    for token in tokens:
        if token.hidden:
            continue
        if token.nesting < 0:
            path.pop()
            continue
        node = _node(token)
        path[-1].children.append(node)
        if token.nesting > 0 and isinstance(node, Node):
            path.append(node)
    return path[0]


def _node(token: Token) -> Node | str:
    match token.type:
        case "text":
            return token.content
        case "softbreak":
            return "\n"
        case "inline":
            return _tree("span", token.children or ())
        case "fence" | "code_block":
            return Node("pre", [token.content.rstrip("\n")])
        case "image":  # Fetching it would tell its host that the page was opened.
            return f"[image: {token.content}] ({token.attrGet('src')})"
        case "link_open":
            address = str(token.attrGet("href"))
            is_web = address.lower().startswith(_LINK_SCHEMES)
            return Node("a", [], address) if is_web else Node("path", [], unquote(address))
    children: list[Node | str] = [token.content] if token.content else []
    return Node(token.tag, children, str(token.attrGet("start") or ""))
