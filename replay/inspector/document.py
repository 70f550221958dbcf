"""A page as one HTML file, with a content security policy that allows only its own code."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import BinaryIO

import msgspec

from replay.inspector.feed import Feed
from store.sessions import Session

_STYLES = ("theme", "layout", "content")
_SESSION_SCRIPTS = (
    *("dom", "session", "figures", "place", "list", "chat", "timeline", "request", "diff"),
    *("plot", "tokens", "events", "finding", "search", "actions", "keys", "main"),
)
"""A page's scripts are concatenated in order, and share one scope."""
_DATA = "\0"


def write_html(session: Session, file: BinaryIO) -> None:
    updates = map(msgspec.json.encode, Feed(session).in_steps())
    file.writelines(session_page(updates, is_live=False))


def session_page(
    updates: Iterable[bytes], *, is_live: bool, has_report: bool = False
) -> Iterator[bytes]:
    settings = msgspec.json.encode({"isLive": is_live, "hasReport": has_report})
    return _page("page.html", _SESSION_SCRIPTS, settings, updates, is_live=is_live)


def report_page(report: object) -> Iterator[bytes]:
    scripts = "dom", "plot", "report"
    return _page("report.html", scripts, msgspec.json.encode(report), is_live=True)


def _page(
    name: str, scripts: Sequence[str], first: bytes, rest: Iterable[bytes] = (), *, is_live: bool
) -> Iterator[bytes]:
    """The page's script finds `first` and the `rest`, which are JSON, in one array."""
    style = "".join(_asset(f"{each}.css") for each in _STYLES)
    script = '"use strict";\n' + "".join(_asset(f"{each}.js") for each in scripts)
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    if is_live:
        policy += "; connect-src 'self'"
    text = Template(_asset(name)).substitute(policy=policy, style=style, script=script, data=_DATA)
    start, _, end = text.partition(_DATA)
    yield start.encode() + b"[" + _inert(first)
    yield from (b"," + _inert(data) for data in rest)
    yield b"]" + end.encode()


def _inert(data: bytes) -> bytes:
    """Escape every `<` (in JSON it is always in a string), so no text can close the script."""
    return data.replace(b"<", rb"\u003c")


def _asset(name: str) -> str:
    return files("replay.inspector").joinpath("page", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
