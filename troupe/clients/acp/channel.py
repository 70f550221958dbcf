"""One session's messages to its editor: updates, and questions as permission requests."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple, replace

from actors.tools.approval import RULE_KEYS
from events.questions import Choice, QuestionAsked
from events.text import fenced, visible
from store.config.secret_question import SecretQuestion
from troupe.clients.acp.requests import PermissionAnswer
from troupe.clients.acp.rpc import Peer
from troupe.clients.acp.updates import (
    CallAnnounced,
    CallChanged,
    CallText,
    Diff,
    Text,
    Update,
)

_SECRET_CHOICES = (
    Choice("mask", "send it masked"),
    Choice("send", "send it as it is"),
    Choice("no", "do not send it"),
)


def about_secret(name: str, secret: SecretQuestion) -> QuestionAsked:
    title = f"Not logged or sent yet: this prompt holds {secret.finding}."
    return QuestionAsked(name, title, _SECRET_CHOICES[not secret.may_mask :], safe="no")


class Channel:
    def __init__(self, peer: Peer, session_id: str) -> None:
        self._peer, self._session_id = peer, session_id
        self.flush = peer.flush

    def tell(self, update: Update) -> None:
        self._peer.notify("session/update", {"sessionId": self._session_id, "update": update})

    async def ask(self, asked: QuestionAsked, name: str, call: CallChanged | None) -> str | None:
        """Gives the key that was chosen, or None if the user has cancelled the prompt.

        A request must be about a call, so any other question is shown as a call, `name`.
        """
        if call:
            return await self._request(asked, _with_question(call, asked))
        stand_in = _with_question(CallChanged(name, "", "other", "pending", ()), asked)
        self.tell(CallAnnounced(*astuple(stand_in)))
        key = None
        try:
            key = await self._request(asked, stand_in)
        finally:
            self.tell(replace(stand_in, status="failed" if key is None else "completed"))
        return key

    async def _request(self, asked: QuestionAsked, call: CallChanged) -> str | None:
        options = list(_options(asked))
        about = msgspec.to_builtins(call)
        del about["sessionUpdate"]
        params = {"sessionId": self._session_id, "toolCall": about, "options": options}
        result = await self._peer.request("session/request_permission", params)
        try:
            outcome = msgspec.json.decode(result, type=PermissionAnswer).outcome
        except msgspec.DecodeError:
            return asked.safe
        if outcome.outcome == "cancelled":
            return None
        is_offered = any(option["optionId"] == outcome.option_id for option in options)
        return outcome.option_id if outcome.outcome == "selected" and is_offered else asked.safe


def _with_question(call: CallChanged, asked: QuestionAsked) -> CallChanged:
    """All of it, with nothing hidden: the user is about to approve exactly this."""
    title, detail = visible(asked.title), visible(asked.detail)
    if asked.detail_syntax == "diff" and any(isinstance(each, Diff) for each in call.content):
        return replace(call, title=title)
    texts = [fenced(detail, asked.detail_syntax)] if detail else []
    if call.kind == "execute":  # Some editors show only the title, so it stays the command.
        title, texts = call.title, [*texts, title]
    return replace(call, title=title, content=tuple(CallText(Text(text)) for text in texts))


def _options(asked: QuestionAsked) -> Iterator[dict[str, str]]:
    offers_rules = set(RULE_KEYS) <= {choice.key for choice in asked.choices}
    for choice in asked.choices:
        # An answer cannot carry text, and there is no terminal in which to edit a plan.
        needs_text = choice.follow_up or (asked.question.startswith("plan-") and choice.key == "e")
        if choice.key == asked.safe:
            kind = "reject_once"
        elif needs_text:
            continue
        else:
            kind = "allow_always" if offers_rules and choice.key in RULE_KEYS else "allow_once"
        label = visible(choice.label.replace(f"({choice.key})", choice.key, 1))
        yield {"optionId": choice.key, "name": label[:1].upper() + label[1:], "kind": kind}
