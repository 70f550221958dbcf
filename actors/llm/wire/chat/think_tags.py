"""Separates the reasoning that some servers leave in the answer, between `<think>` tags."""

from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"
_LEAD_LIMIT_CHARS = 8
_BEFORE_A_MENTION = (" ", "`", '"', "'", "(")


class ThinkTags:
    """Only a tag that opens the answer counts: a later one is the model writing about the tag.

    Some chat templates put the opening tag in the prompt. Then the reply has only the closing one,
    and what was given out as text before it turns out to have been reasoning.
    """

    def __init__(self) -> None:
        self.found_lone_tag = False
        self.expects_lone_tag = False
        """If so, text counts as reasoning until the tag comes, or the reply ends without one."""
        self._place: Literal["start", "inside", "unsure", "after"] = "start"
        self._held = ""
        self._unsure: list[str] = []
        self._may_be_unopened = True
        self._follows_tag = False

    def split(self, chunk: str) -> tuple[str, str]:
        """The chunk's text and reasoning. What may be the start of a tag is held back."""
        rest, self._held = self._held + chunk, ""
        if self._place == "unsure" and "<" not in rest:  # The usual case, so it is kept short.
            self._unsure.append(rest)
            return ("", rest) if self.expects_lone_tag else (rest, "")
        reasoning = ""
        if self._place == "start":
            rest = self._open(rest)
        if self._place == "inside":
            reasoning, rest = self._close(self._skip_newlines(rest))
        elif self._place == "unsure":
            reasoning, rest = self._close_unopened(rest)
        return self._skip_newlines(rest), reasoning

    def rule_out_lone_tag(self) -> None:
        """For a server that sends the reasoning apart, and so has taken the tags out itself."""
        self._may_be_unopened = False

    def flush(self) -> tuple[str, str]:
        """What was held back, once no more can come."""
        held, self._held = self._held, ""
        if self._place == "inside":
            return "", held
        if self._place == "unsure" and self.expects_lone_tag:
            held = "".join(self._unsure) + held
        self._place = "after"
        return held, ""

    def _open(self, text: str) -> str:
        lead = text[:_LEAD_LIMIT_CHARS].lstrip() + text[_LEAD_LIMIT_CHARS:]
        if lead.startswith(_OPEN):
            self._place, self._follows_tag = "inside", True
            return lead.removeprefix(_OPEN)
        if _OPEN.startswith(lead):
            self._held = text
            return ""
        self._place = "unsure" if self._may_be_unopened else "after"
        return text

    def _close(self, text: str) -> tuple[str, str]:
        reasoning, tag, rest = text.partition(_CLOSE)
        if tag:
            self._place, self._follows_tag = "after", True
        elif (start := text.rfind("<")) >= 0 and _CLOSE.startswith(text[start:]):
            reasoning, self._held = text[:start], text[start:]
        return reasoning, rest

    def _close_unopened(self, text: str) -> tuple[str, str]:
        before, rest = self._close(text)
        self._unsure.append(before)
        if self._place == "unsure":
            return (before, "") if self.expects_lone_tag else ("", before)
        so_far = "".join(self._unsure)
        if _OPEN in so_far or so_far.endswith(_BEFORE_A_MENTION) or so_far.count("```") % 2:
            self._follows_tag = False
            return "", (so_far if self.expects_lone_tag else before) + _CLOSE + rest
        self.found_lone_tag = True
        return before, rest

    def _skip_newlines(self, text: str) -> str:
        if self._follows_tag:
            text = text.lstrip("\r\n")
            self._follows_tag = not text
        return text
