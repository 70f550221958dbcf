"""Makes a call's result from its output or its error: masked, cut to size and stored."""

from actors.tools.base import Denied, Output, ToolError
from actors.tools.running import ON_JOBS, SUMMARY_COLUMNS, Running
from actors.world.capture import head_and_tail
from events.content import Source, ToolCall, repair
from events.runtime.bus import SessionOver
from events.runtime.engine import describe
from events.tools import Outcome, ToolReturned
from events.workspace import changes_note
from store.blobs import Blobs
from store.config.secrets import Secrets
from store.errors import explain

_SUMMARY_LINES = 4


def result_of(
    call: ToolCall,
    outcome: Outcome,
    output: Output,
    running: Running,
    blobs: Blobs,
    secrets: Secrets,
    limit_bytes: int,
    can_recall: bool,
) -> ToolReturned:
    """It blocks. With `can_recall`, a result that is cut tells the model how to get the rest."""
    mask = secrets.mask
    # The output of a job or of a stopped call can start or end within a secret.
    is_cut = call.name in ON_JOBS or running.stop or running.to_background.is_set()
    whole = running.capture.displayed(secrets.mask_excerpt if is_cut else mask)
    streamed = head_and_tail(whole, limit_bytes)
    if output.text:
        whole += b"\n" * bool(whole) + mask(repair(output.text)).encode()
    text = head_and_tail(whole, limit_bytes, call.id if can_recall else "") or "(no output)"
    # A tool's own error starts with its cause, whereas a command's output ends with it.
    if outcome in ("error", "denied") and not (streamed or output.failed):
        excerpt = _first_line(text)
    else:
        excerpt = _last_lines(text if outcome in ("ok", "error", "denied") else streamed)
    return ToolReturned(
        call.id,
        outcome,
        blobs.put_text(text + changes_note(running.checkpoints)),
        full=blobs.put_text(whole) if len(whole) > limit_bytes else None,
        media=tuple(
            image.stored(blobs, Source("tool result", call.name)) for image in output.images
        ),
        summary=mask(repair(output.summary)) or excerpt,
        seen=output.seen,
        unread=output.unread,
        instructions=running.instructions,
    )


def failure(error: Exception) -> tuple[Outcome, Output]:
    """A fault in one tool is that call's error, and no reason to fail the other calls."""
    match error:
        case SessionOver():
            raise error
        case ExceptionGroup():
            return failure(error.exceptions[0])
        case ToolError():
            return "denied" if isinstance(error, Denied) else "error", Output(str(error))
        case OSError():
            return "error", Output(explain(error))
    return "error", Output(f"The tool failed unexpectedly: {describe(error)}")


def _first_line(text: str) -> str:
    """Without a last sentence that only introduces the lines after it."""
    line, _, rest = text.rstrip().partition("\n")
    if rest and line.endswith(":") and ". " in line:
        line = line.rpartition(". ")[0] + "."
    return line[:SUMMARY_COLUMNS] + " …" * bool(rest or line[SUMMARY_COLUMNS:])


def _last_lines(text: str) -> str:
    lines = text.rstrip().rsplit("\n", _SUMMARY_LINES)
    shown = [line[:SUMMARY_COLUMNS] for line in lines[-_SUMMARY_LINES:]]
    return "\n".join(["…", *shown] if len(lines) > _SUMMARY_LINES else shown)
