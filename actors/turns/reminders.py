"""Replies that show that the model has lost track of its tools.

A false alarm costs a request and displaces a good answer, so both detectors prefer to miss.
"""

import re
from collections.abc import Collection

from events.regex import regex
from events.requests import ChunkReceived, RequestPrepared
from events.runtime.routing import Listener, applies
from events.settings import Permission
from events.turns import NoteAdded, TurnStarted

NOTICES = {
    "tools-reminder": "The model wrote a tool call as text. Reminding it to make the call.",
    "m365-sandbox": "The model says that it cannot reach your files. Reminding it of its tools.",
}
_LEAD_IN_LIMIT_CHARS = 300
_CLAIM_LIMIT_CHARS = 2000

_CALL_START = regex(r"^ {0,3}(?:```|[<{\[]|[\w-]+\()|<tool_call>", re.M)
_FENCED = regex(r"```(?:json|xml|tool\w*)?\n((?:(?!```).)*)```", re.S)
_JSON_CALL = regex(r'"(?:name|tool)"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters|args)"')
_TAG_CALL = regex(r'<(?:invoke name="|function=)([\w-]+)')
_BARE_CALL = regex(r"""([\w-]+)\(\s*(?:["'{)]|\w+\s*[=:])""")
_INTENT = regex(r"\b(?:I'll|I will|I'm going to|I need to|let me|let's)\b", re.I)
_EXPLAINING = regex(
    r"\b(?:example|sample|show|explain|illustrate|demonstrate|like|would|could|format|syntax"
    r"|schema|snippet|code|json|here)\b",
    re.I,
)

_QUOTED = regex(r'```.*?(?:```|\Z)|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|^>[^\n]*', re.S | re.M)
_IN_SANDBOX = regex(
    r"\bI(?:'m| am| run| operate| work)(?: currently| only)?(?: running| operating| working)?"
    r" (?:(?:in|inside|within) an? (?:[\w-]+,? ){0,2}(?:sandbox|isolated)|sandboxed)"
    r"|\bmy (?:[\w-]+ )?sandbox|\bmy (?:\w+ )?environment is (?:an? )?(?:sandbox|isolated)",
    re.I,
)
_CANNOT_REACH = regex(
    r"\b(?:cannot|can't|unable to|(?:don't|do not|doesn't|does not) have|no)"
    r" (?:\w+ ){0,2}(?:access|reach|see|read|open)\b[^.\n]{0,40}"
    r"\b(?:your|local) (?:\w+ ){0,2}(?:file|folder|director|machine|computer|repo|project|disk)",
    re.I,
)


def writes_call_as_prose(text: str, tools: Collection[str]) -> bool:
    """Whether the reply is a call of one of the tools, after at most a word of what it will do."""
    if not (start := _CALL_START.search(text)) or start.start() > _LEAD_IN_LIMIT_CHARS:
        return False
    lead_in, call = _plain(text[: start.start()]).strip(), text[start.start() :].strip()
    if lead_in and (not _INTENT.search(lead_in) or _EXPLAINING.search(lead_in)):
        return False
    if fenced := _FENCED.fullmatch(call):
        call = fenced[1].strip()
    if call.startswith(("<", "{", "[")) and call.endswith((">", "}", "]")):
        found = _TAG_CALL.search(call) or _JSON_CALL.search(call)
    else:
        # Alone in a fence, `read_file("a")` may be the very code that was asked for.
        found = _BARE_CALL.match(call) if call.endswith(")") and (lead_in or not fenced) else None
    return found is not None and found[1] in tools


def claims_sandbox(text: str) -> bool:
    """Whether it says, in its own voice, both that it is shut in and that it lacks the files."""
    if len(text) > _CLAIM_LIMIT_CHARS:
        return False
    said = _plain(_QUOTED.sub("", text))
    return bool(_IN_SANDBOX.search(said) and _CANNOT_REACH.search(said))


def _plain(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class Reminders(Listener):
    """Follows a turn's latest reply, and which reminders the turn has had."""

    def __init__(self) -> None:
        self._request: RequestPrepared | None = None
        self._chunks: list[str] = []
        self._given: set[str] = set()

    @applies
    def _track(self, event: TurnStarted | RequestPrepared | ChunkReceived | NoteAdded) -> None:
        match event:
            case TurnStarted():
                self._request, self._given = None, set()
            case RequestPrepared(purpose="turn"):
                self._request, self._chunks = event, []
            case ChunkReceived() if self._request and event.request == self._request.request:
                self._chunks.append(event.text)
            case NoteAdded():
                self._given.update(p.source.name for p in event.parts if p.source.kind == "harness")

    def due(self, tools: Collection[str], mode: Permission) -> str | None:
        """The name of the harness entry that the reply calls for."""
        if not (self._request and self._request.model.tools):
            return None
        text = "".join(self._chunks)
        if "tools-reminder" not in self._given and writes_call_as_prose(text, tools):
            return "tools-reminder"
        # In the mode `sandbox`, the claim may well be true.
        if mode != "sandbox" and "m365-sandbox" not in self._given and claims_sandbox(text):
            return "m365-sandbox"
        return None
