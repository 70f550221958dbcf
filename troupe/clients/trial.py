"""The client of `troupe doctor --model`: it asks a model three small things, and judges each."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from actors.base import Abilities
from events.base import Event, Transient
from events.content import ReasoningPart, TextPart
from events.model import ModelSelected, ModelUnavailable
from events.requests import ReplyCompleted
from events.runtime.bus import Port, SessionOver
from events.session import ExitRequested, NoticeRaised
from events.settings import SettingChanged
from events.text import one_line, printable
from events.tools import ToolFinished
from events.turns import LineSubmitted, SessionIdled, TurnFinished
from store.blobs import text_or_problem
from troupe.clients.local import LocalLink

T = TypeVar("T")
Seen = Sequence[Event | Transient]

_FILE = "code.txt"
_TEXT_PROMPT = "Reply with the one word: ready"
_TOOL_PROMPT = f"Read the file {_FILE} and tell me the code in it."
_REASONING_PROMPT = "Is 391 a prime number? Think it over, then answer yes or no."


class Verdict(NamedTuple):
    word: str
    """`works`, `fails`, or `unknown` where the model gave nothing to judge by."""
    detail: str = ""


class Trial:
    abilities = Abilities()

    def __init__(self, folder: Path, tell: Callable[[str, str], None]) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self.is_finished = False
        self._tell, self._code = tell, str(100_000 + secrets.randbelow(900_000))
        (folder / _FILE).write_text(f"The code is {self._code}.\n")

    async def display(self, link: LocalLink) -> None:
        """Notices tell what troupe had to work around, such as a refused parameter."""
        async for event in link.output:
            if isinstance(event, NoticeRaised):
                self._tell("note", printable(event.text))

    async def read(self, link: LocalLink) -> None:
        port, self._blobs = link.input, link.stage.host.session.blobs
        found = await _until(port, ModelSelected, ModelUnavailable)
        if not _of(SessionIdled, found):
            await _until(port, SessionIdled)
        if isinstance(outcome := found[-1], ModelUnavailable):
            self._record("model", Verdict("fails", outcome.reason))
        elif isinstance(outcome, ModelSelected):
            self._tell("model", printable(outcome.model.describe()))
            await self._check_all(port, has_tools=outcome.model.tools)
        self.is_finished = True
        port.post(ExitRequested("asked"))

    async def _check_all(self, port: Port, *, has_tools: bool) -> None:
        check = partial(self._check, port)
        await check("text", _TEXT_PROMPT, self._judge_text)
        if self.verdicts["text"].word == "fails":
            return
        if has_tools:
            await check("tools", _TOOL_PROMPT, self._judge_tools)
        else:
            self._record("tools", Verdict("fails", "The model is described as having none."))
        port.post(SettingChanged("thinking", "low"))
        await check("reasoning", _REASONING_PROMPT, _judge_reasoning)

    async def _check(
        self, port: Port, name: str, prompt: str, judge: Callable[[Seen], Verdict]
    ) -> None:
        port.post(LineSubmitted(prompt))
        seen = await _until(port, TurnFinished)
        ending = _of(TurnFinished, seen)[-1]
        if ending.outcome == "answered":
            self._record(name, judge(seen))
        elif ending.outcome == "cancelled":
            self._record(name, Verdict("unknown", "It was interrupted."))
        else:
            stage = "After the tool's result: " if _of(ToolFinished, seen) else ""
            self._record(name, Verdict("fails", stage + (ending.reason or ending.outcome)))
        await _until(port, SessionIdled)

    def _record(self, name: str, verdict: Verdict) -> None:
        self.verdicts[name] = verdict
        self._tell(name, printable(": ".join(filter(None, verdict))))

    def _answer(self, seen: Seen) -> str:
        parts = (part for reply in _of(ReplyCompleted, seen)[-1:] for part in reply.parts)
        texts = (part.content for part in parts if isinstance(part, TextPart))
        return "".join(text_or_problem(self._blobs, text) for text in texts).strip()

    def _judge_text(self, seen: Seen) -> Verdict:
        return Verdict("works") if self._answer(seen) else Verdict("fails", "The answer was empty.")

    def _judge_tools(self, seen: Seen) -> Verdict:
        answer, calls = self._answer(seen), _of(ToolFinished, seen)
        if calls and self._code in answer:
            return Verdict("works")
        if not calls:
            problem = "It called no tool"
        elif all(call.outcome != "ok" for call in calls):
            problem = f"Its call of {calls[0].tool} did not succeed"
        else:
            problem = "It called a tool, but its answer lacks the file's code"
        return Verdict("fails", f"{problem}. It said: {one_line(answer, 100) or 'nothing'}")


def _judge_reasoning(seen: Seen) -> Verdict:
    parts = (part for reply in _of(ReplyCompleted, seen) for part in reply.parts)
    if any(isinstance(part, ReasoningPart) for part in parts):
        return Verdict("works")
    return Verdict("unknown", "It answered, but sent no reasoning.")


async def _until(port: Port, *kinds: type[Event]) -> Seen:
    """The events up to and including the next of these kinds."""
    seen = []
    async for event in port:
        seen.append(event)
        if isinstance(event, kinds):
            return seen
    raise SessionOver


def _of(kind: type[T], seen: Seen) -> list[T]:
    return [event for event in seen if isinstance(event, kind)]
