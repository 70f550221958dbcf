"""The page as one HTML file, with a content security policy that allows only its own code."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import BinaryIO

import msgspec

from replay.inspector.feed import Feed
from store.sessions import Session

_STYLES = ("theme", "layout", "content")
_SCRIPTS = (
    *("dom", "session", "place", "list", "chat", "timeline"),
    *("request", "diff", "tokens", "events", "search", "keys", "main"),
)
"""The scripts are concatenated in this order and share one scope."""


def write_html(session: Session, file: BinaryIO) -> None:
    file.write(document([msgspec.json.encode(Feed(session).read())], is_live=False))


def document(updates: Sequence[bytes], *, is_live: bool) -> bytes:
    style = "".join(_asset(f"{name}.css") for name in _STYLES)
    script = '"use strict";\n' + "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    if is_live:
        policy += "; connect-src 'self'"
    data = b'{"isLive":%b,"updates":[%b]}' % (msgspec.json.encode(is_live), b",".join(updates))
    # Escape every `<` (in JSON it is always in a string), so no text can close the script element.
    inert = data.replace(b"<", rb"\u003c").decode()
    template = Template(_asset("page.html"))
    return template.substitute(policy=policy, style=style, script=script, data=inert).encode()


def _asset(name: str) -> str:
    return files("replay.inspector").joinpath("page", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
