"""Wire protocols: a request's body and a response's events, with no I/O."""

from functools import cache
from importlib import import_module

from actors.llm.wire.base import Wire

WIRES = {
    "chat": "actors.llm.wire.chat.request",
    "messages": "actors.llm.wire.messages.request",
    "gemini": "actors.llm.wire.gemini.request",
    "ollama": "actors.llm.wire.ollama",
    "responses": "actors.llm.wire.responses.request",
}
"""The module that holds each protocol's `WIRE`."""


@cache
def wire_for(protocol: str) -> Wire:
    """Imported on first use, since most sessions speak only one."""
    wire: Wire = import_module(WIRES[protocol]).WIRE
    return wire
