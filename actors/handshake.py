"""After its context has changed, has the model show that it can still call a tool.

HandshakeWanted -> CodeWanted -> CodeDrawn -> ModelAsked -> ReplyCompleted -> HandshakeFinished
                       ^------------------- a miss ---------------'
"""

import secrets

import msgspec
from msgspec import Struct

from actors.base import Actor, Host, answers
from events.checks import CodeDrawn, CodeWanted, HandshakeFinished, HandshakeWanted
from events.commands import CommandIssued
from events.content import Message, ToolCall, ToolSpec
from events.history import SummaryAdopted, TurnsImported
from events.model import ModelSelected
from events.requests import AskFailed, ModelAsked, ReplyCompleted
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, SessionOpened
from events.turns import TurnStopping

ATTEMPTS = 5
_TOOL = "handshake"
_SCHEMA = '{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}'


class _Arguments(msgspec.Struct):
    code: str


class _Challenge(Struct):
    turn: int
    attempts: int = 0
    ask: str = ""
    code: str = ""


class Handshake(Actor):
    name = "handshake"
    serves = "each agent"

    def __init__(self) -> None:
        self._is_due = False
        self._challenge: _Challenge | None = None

    @applies
    def _note_change(
        self, event: SessionOpened | TurnsImported | SummaryAdopted | ModelSelected | ModelAsked
    ) -> None:
        match event:
            case SessionOpened(resumed=True) | TurnsImported() | SummaryAdopted():
                self._is_due = True
            case ModelSelected():
                self._is_due |= self._status.label_before not in ("", event.model.label)
            case ModelAsked(purpose="turn"):
                self._is_due = False

    @applies
    def _track(
        self, event: HandshakeWanted | CodeWanted | CodeDrawn | HandshakeFinished | TurnStopping
    ) -> None:
        challenge = self._challenge
        match event:
            case HandshakeWanted():
                self._challenge = _Challenge(event.turn)
            case CodeWanted() if challenge:
                challenge.ask = event.ask
                challenge.attempts += 1
            case CodeDrawn() if challenge and event.ask == challenge.ask:
                challenge.code = event.code
            case HandshakeFinished() | TurnStopping():
                self._challenge = None

    @answers("handshake")
    def _switch(self, command: CommandIssued) -> Decisions:
        return command.switch(is_on=self._settings.handshake)

    @decides
    def _go_on(self, event: HandshakeWanted | CodeDrawn | ReplyCompleted | AskFailed) -> Decisions:
        if not (challenge := self._challenge):
            return
        has_tools = self._status.model is not None and self._status.model.tools
        match event:
            case HandshakeWanted() if self._is_due and has_tools:
                yield CodeWanted(f"handshake-{self.seq}")
            case CodeDrawn(ask=challenge.ask):
                yield self._ask(challenge)
            case ReplyCompleted(ask=challenge.ask):
                yield from self._take_reply(challenge, event)
            case AskFailed(ask=challenge.ask) if has_tools:
                yield from _give_up(challenge, event.failure.message)
            case HandshakeWanted() | AskFailed(ask=challenge.ask):
                yield HandshakeFinished(challenge.turn, "skipped")

    def _ask(self, challenge: _Challenge) -> ModelAsked:
        return ModelAsked(
            challenge.ask,
            challenge.turn,
            "handshake",
            messages=(Message("user", (self._harness.part("handshake", code=challenge.code),)),),
            tools=(ToolSpec(_TOOL, _SCHEMA, self._harness.text("handshake-tool")),),
            after_conversation=True,
        )

    def _take_reply(self, challenge: _Challenge, reply: ReplyCompleted) -> Decisions:
        if any(_returns(call, challenge.code) for call in reply.calls):
            yield NoticeRaised("Handshake passed.")
            yield HandshakeFinished(challenge.turn, "passed")
        elif challenge.attempts < ATTEMPTS:
            yield CodeWanted(f"handshake-{self.seq}")
        else:
            why = f"The model missed the code {ATTEMPTS} times, so its tool calls may not work."
            yield from _give_up(challenge, f"{why} Try /clear or another model.")

    async def run(self, port: Port, host: Host) -> None:
        async for event in port.only(CodeWanted):
            if isinstance(event, CodeWanted):
                await port.of(port.agent).publish(
                    CodeDrawn(event.ask, f"hs-{secrets.token_hex(4)}")
                )


def _returns(call: ToolCall, code: str) -> bool:
    try:
        arguments = msgspec.json.decode(call.arguments, type=_Arguments)
    except msgspec.DecodeError:
        return False
    return call.name == _TOOL and arguments.code.strip() == code


def _give_up(challenge: _Challenge, why: str) -> Decisions:
    yield NoticeRaised(f"The handshake failed, and the turn goes on. {why}", "warning")
    yield HandshakeFinished(challenge.turn, "failed")
