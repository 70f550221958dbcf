"""Separates the reasoning that some servers leave in the answer, between `<think>` tags."""

from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"
_LEAD_LIMIT_CHARS = 8


class ThinkTags:
    """Only a tag that opens the answer counts: a later one is the model writing about the tag."""

    def __init__(self) -> None:
        self._place: Literal["start", "inside", "after"] = "start"
        self._held = ""
        self._follows_tag = False

    def split(self, chunk: str) -> tuple[str, str]:
        """The chunk's text and reasoning. What may be the start of a tag is held back."""
        rest, self._held = self._held + chunk, ""
        reasoning = ""
        if self._place == "start":
            rest = self._open(rest)
        if self._place == "inside":
            reasoning, rest = self._close(self._skip_newlines(rest))
        return self._skip_newlines(rest), reasoning

    def flush(self) -> tuple[str, str]:
        """What was held back, once no more can come."""
        held, self._held = self._held, ""
        return ("", held) if self._place == "inside" else (held, "")

    def _open(self, text: str) -> str:
        lead = text[:_LEAD_LIMIT_CHARS].lstrip() + text[_LEAD_LIMIT_CHARS:]
        if lead.startswith(_OPEN):
            self._place, self._follows_tag = "inside", True
            return lead.removeprefix(_OPEN)
        if _OPEN.startswith(lead):
            self._held = text
            return ""
        self._place = "after"
        return text

    def _close(self, text: str) -> tuple[str, str]:
        reasoning, tag, rest = text.partition(_CLOSE)
        if tag:
            self._place, self._follows_tag = "after", True
        elif (start := text.rfind("<")) >= 0 and _CLOSE.startswith(text[start:]):
            reasoning, self._held = text[:start], text[start:]
        return reasoning, rest

    def _skip_newlines(self, text: str) -> str:
        if self._follows_tag:
            text = text.lstrip("\r\n")
            self._follows_tag = not text
        return text
