"""What the screen says about each event, whatever the screen is."""

from events.base import Event, Transient
from events.model import ModelSelected, ProgressMade
from events.requests import RetryScheduled
from events.runs import LimitReached
from events.session import ActorFailed, AppendFailed, Level, NoticeRaised
from events.shell import ShellReturned
from events.stalls import StallTimeoutRaised
from events.text import one_line
from events.tools import ToolFinished
from events.turns import LineWithdrawn, PromptRefined, TurnFinished
from events.units import counted, format_bytes, format_duration
from events.workspace import NOT_COUNTED, CheckpointTaken, TurnChangedFiles, describe_files

_NAMED_FILES = 5
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
"""A running session does not read these again by itself."""
_BAR_COLUMNS = 20


def notice_of(event: Event | Transient) -> tuple[Level, str] | None:
    match event:
        case NoticeRaised():
            return event.level, event.text
        case LimitReached():
            return "error", f"{event.reason} `troupe --continue` resumes the session."
        case PromptRefined():
            return "info", f"[refine] -> {event.text}"
        case RetryScheduled():
            wait = format_duration(event.delay_s)
            reason = event.reason.rpartition(" Try again")[0] or event.reason
            return "warning", f"{reason} Retrying in {wait} ({event.retry} of {event.retries})."
        case TurnFinished(outcome="failed"):
            return "error", event.reason
        case TurnFinished(outcome="cancelled"):
            return "info", "Cancelled."
        case TurnFinished(outcome="crashed"):
            return (
                "warning",
                f"Turn {event.turn} was cut off by a crash. Its prompt and what arrived are kept.",
            )
        case StallTimeoutRaised():
            increment, timeout = map(format_duration, (event.increment_s, event.timeout_s))
            kind = "Auto-stall allocation" if event.automatic else "Stall allocation"
            return (
                "info",
                f"[{kind}: stall timeout increased by {increment}. New timeout: {timeout}.]",
            )
        case ShellReturned():
            return "info", _shell_ending(event)
        case CheckpointTaken(by="private shell") if event.unlisted:
            return "info", f"changed {counted(event.unlisted, 'file')}"
        case CheckpointTaken(by="command" | "shell") if event.files:
            return "info", f"changed {one_line(describe_files(event, _NAMED_FILES), 400)}"
        case TurnChangedFiles():
            return "info", turn_changes(event)
        case LineWithdrawn():
            return "info", f"Not sent: {one_line(event.text, 200)}"
        case ModelSelected() if event.model.doubt:
            model = event.model
            return "warning", (
                f"{model.doubt} So the limits of {model.label} are a guess, with a window of"
                f" {model.window_tokens:,} tokens. /model {model.label} asks again."
            )
        case ModelSelected() if event.model.small:
            return (
                "info",
                f"{event.model.label} is a small model: expect mistakes. --model picks another.",
            )
        case ActorFailed():
            return (
                "error",
                f"The {event.failed} actor restarted after event {event.on}: {event.error}",
            )
        case AppendFailed(error=""):
            return "info", "The log can be written again."
        case AppendFailed():
            return (
                "error",
                f"The log cannot be written: {event.error}. Nothing is sent or run meanwhile.",
            )
    return None


def turn_changes(
    changed: TurnChangedFiles, *, is_first: bool = True, is_latest: bool = True
) -> str:
    """The caveat is given once. Once a waiting prompt has started, the advice would act on that."""
    files = one_line(describe_files(changed, _NAMED_FILES), 400)
    caveat = f" ({NOT_COUNTED})" * is_first
    advice = " · /diff shows it, /rewind undoes it" * is_latest
    if instructions := [file.path for file in changed.files if file.path in _INSTRUCTIONS]:
        advice += f" · /harness reload applies {instructions[0]}"
    return f"Turn {changed.turn} changed {files}{caveat}{advice}"


def why_denied(finished: ToolFinished) -> str:
    """The note's first sentence, as the rest advises the model. A hook's reason has a notice."""
    if finished.outcome != "denied" or finished.blocked_by:
        return ""
    reason, stop, _ = finished.note.partition(". ")
    return reason + stop.strip()


def _shell_ending(returned: ShellReturned) -> str:
    word: str = returned.outcome
    if returned.outcome == "exited":
        cause = f"signal {-returned.status}" if returned.status < 0 else f"exit {returned.status}"
        word = f"failed, {cause}" if returned.status else "done"
    unsent = "" if returned.private or returned.makes_turn else " · not sent to the model"
    return f"{returned.label} ... {word} ({format_duration(int(returned.elapsed_s))}){unsent}"


def tool_ending(finished: ToolFinished) -> str:
    word = {"ok": "done", "error": "failed", "unknown": "outcome unknown"}.get(
        finished.outcome, finished.outcome
    )
    ran = finished.outcome not in ("denied", "not started", "unknown")
    elapsed = f" ({format_duration(int(finished.elapsed_s))})" if ran else ""
    return f"{finished.tool} ... {word}{elapsed}"


def progress_line(progress: ProgressMade) -> str:
    if not progress.total:
        return progress.label
    filled = _BAR_COLUMNS * min(progress.done, progress.total) // progress.total
    bar = "█" * filled + "░" * (_BAR_COLUMNS - filled)
    return (
        f"{bar} {format_bytes(progress.done)} of {format_bytes(progress.total)} · {progress.label}"
    )
