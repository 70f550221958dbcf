"""Reads a hook's answer from its exit status and its output."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from actors.world.capture import head_and_tail
from events.content import repair
from events.hooks import AROUND_CALLS, HookReturned, Moment, Verdict
from events.text import one_line, printable

TEXT_LIMIT_BYTES = 10_000
_PROBLEM_COLUMNS = 400
_BLOCKING_STATUS = 2
_NOT_STARTED = (126, 127)
"""A shell's statuses for a program that it cannot execute, or cannot find."""
_NO_REASON = "(no reason given)"
_CANNOT_BLOCK = ("SessionStart", "SessionEnd")
_PRINTS_CONTEXT = ("SessionStart", "UserPromptSubmit")
_TAKES_CONTEXT = (*_PRINTS_CONTEXT, *AROUND_CALLS)


class Ending(NamedTuple):
    status: int
    stdout: str = ""
    stderr: str = ""


class _Specific(msgspec.Struct, rename="camel"):
    permission_decision: Literal["allow", "deny", "ask"] | None = None
    permission_decision_reason: str | None = None
    additional_context: str | None = None
    updated_input: Any = None


class _Answer(msgspec.Struct, rename="camel"):
    decision: Literal["block", "approve"] | None = None
    reason: str | None = None
    system_message: str | None = None
    goes_on: bool = msgspec.field(default=True, name="continue")
    stop_reason: str | None = None
    hook_specific_output: _Specific | None = None


def unanswered(blank: HookReturned, moment: Moment, problem: str) -> HookReturned:
    """For a hook that could not give its answer. A call that it guards does not run."""
    if moment == "PreToolUse":
        return replace(blank, problem=problem, verdict="block", reason=f"it {problem}")
    return replace(blank, problem=problem)


def read_answer(
    blank: HookReturned, moment: Moment, ending: Ending, mask: Callable[[str], str]
) -> HookReturned:
    def fit(text: str | None) -> str:
        return head_and_tail(mask(printable(repair(text or ""))).strip(), TEXT_LIMIT_BYTES)

    blank, stderr = replace(blank, status=ending.status), fit(ending.stderr)
    said = f": {one_line(stderr, _PROBLEM_COLUMNS)}" if stderr else "."
    stdout = ending.stdout.removeprefix("\ufeff").strip()
    if ending.status == _BLOCKING_STATUS and moment not in _CANNOT_BLOCK:
        return replace(blank, verdict="block", reason=stderr or _NO_REASON)
    if ending.status in _NOT_STARTED:
        return unanswered(blank, moment, f"could not start{said}")
    if ending.status:
        how = f"signal {-ending.status}" if ending.status < 0 else f"exit {ending.status}"
        return replace(blank, problem=f"failed ({how}){said}")
    if not stdout.startswith("{"):
        if moment == "PreToolUse" and any(
            k in stdout for k in ('"decision"', "permissionDecision")
        ):
            return unanswered(blank, moment, "printed other text before its JSON.")
        return replace(blank, context=fit(stdout) if moment in _PRINTS_CONTEXT else "")
    try:
        answer = msgspec.json.decode(stdout, type=_Answer)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        cause = one_line(fit(str(error)), _PROBLEM_COLUMNS)
        return unanswered(blank, moment, f"printed an answer that cannot be read: {cause}.")
    specific = answer.hook_specific_output or _Specific()
    verdict, reason = _verdict(answer, specific, moment)
    return replace(
        blank,
        verdict=verdict,
        reason=fit(reason) or _NO_REASON * (verdict == "block"),
        context=fit(specific.additional_context) if moment in _TAKES_CONTEXT else "",
        message=fit(answer.system_message),
        ends_turn=not answer.goes_on and moment in AROUND_CALLS,
    )


def _verdict(answer: _Answer, specific: _Specific, moment: Moment) -> tuple[Verdict, str | None]:
    if moment in _CANNOT_BLOCK:
        return "", None
    if not answer.goes_on:  # A turn that is about to end needs no help with that.
        return ("", None) if moment.endswith("Stop") else ("block", answer.stop_reason)
    if answer.decision == "block":
        return "block", answer.reason
    if moment != "PreToolUse":
        return "", None
    decision, reason = specific.permission_decision, specific.permission_decision_reason
    if decision == "deny":
        return "block", reason
    if specific.updated_input is not None:
        # What the hook allowed is not the call that would run.
        return "ask", "it would change the call's arguments, which troupe does not do."
    return decision or ("allow" if answer.decision == "approve" else ""), reason or answer.reason
