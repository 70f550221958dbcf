"""The model's window in estimated tokens, corrected by what the server reports."""

import math

from actors.base import Component
from events.content import estimate_tokens
from events.history import ContextReady
from events.model import Model, ModelSelected
from events.requests import ReplyCompleted, RequestFailed, RequestPrepared, RequestSent
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised

_KEPT_SHARE = 0.25
_READ_SHARE = 0.4
_LEAST_WINDOW_TOKENS = 256
_UNKNOWN_MODEL = Model("", "", "", "", 8192)


class ContextWindow(Component):
    def __init__(self) -> None:
        self._sent = RequestSent(0, "", 0)
        self._purpose = ""
        self._ceiling_tokens = math.inf
        self._estimate_tokens = 0
        self._scale = 1.0
        """Real tokens for each estimated one, as the provider last reported."""

    @property
    def model(self) -> Model:
        status, kind = self.views.status, self.views.kind
        return status.side_models.get(kind.model if kind else "") or status.model or _UNKNOWN_MODEL

    @property
    def tokens(self) -> float:
        return min(self.model.window_tokens / self._scale, self._ceiling_tokens)

    @property
    def kept_tokens(self) -> float:
        """How much of the latest messages a summary may leave unchanged."""
        return self.tokens * _KEPT_SHARE

    @applies
    def _note_request(self, event: ContextReady | RequestPrepared | RequestSent) -> None:
        match event:
            case ContextReady():
                self._estimate_tokens = event.tokens
            case RequestPrepared():
                self._purpose = event.purpose
            case RequestSent():
                self._sent = event

    @applies
    def _correct(self, event: ReplyCompleted | RequestFailed | ModelSelected) -> None:
        match event:
            case ReplyCompleted() if self._is_for_turn(event) and self._estimate_tokens:
                read_tokens = min(event.usage.input_tokens, 2 * self._estimate_tokens)
                self._scale = max(read_tokens / self._estimate_tokens, 1.0)
            case RequestFailed(request=self._sent.request) if event.failure.kind == "overflow":
                # The real window is smaller than the known one. Each overflow narrows the guess.
                ceiling = min(self._ceiling_tokens, estimate_tokens(self._sent.size_bytes))
                self._ceiling_tokens = max(ceiling, _LEAST_WINDOW_TOKENS)
            case ModelSelected():
                self._ceiling_tokens = math.inf

    @decides
    def _warn_if_truncated(self, reply: ReplyCompleted) -> Decisions:
        """Some servers cut a prompt that is over their window, and say nothing."""
        read_tokens = reply.usage.input_tokens
        # Attachments swell the body, and the estimate counts tools that may have been left out.
        sent_tokens = min(self._estimate_tokens, estimate_tokens(self._sent.size_bytes))
        if (
            self._is_for_turn(reply)
            and _LEAST_WINDOW_TOKENS <= read_tokens < sent_tokens * _READ_SHARE
        ):
            yield NoticeRaised(
                f"The server read {read_tokens:,} tokens of about {sent_tokens:,}, so it"
                " may have cut the conversation. Raise its context size.",
                "warning",
            )

    def _is_for_turn(self, reply: ReplyCompleted) -> bool:
        return reply.request == self._sent.request and self._purpose == "turn"
