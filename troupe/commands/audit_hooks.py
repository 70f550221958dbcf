"""The hooks' part of `troupe audit`."""

from collections import Counter
from collections.abc import Sequence

from events.hooks import HookReturned
from events.text import one_line
from store.readable.hooks import AuditedHook
from store.readable.text import safe_line
from troupe.commands.common import local_time, print_json, print_table

_COMMAND_COLUMNS = 40


def print_hooks(hooks: Sequence[AuditedHook], *, as_json: bool) -> None:
    if as_json:
        for each in hooks:
            print_json(_fields(each))
        return
    rows = [
        [
            local_time(each.record.time, "%H:%M:%S"),
            each.hook.moment + f" (agent {each.record.agent})" * bool(each.record.agent),
            safe_line(each.wanted.subject) or "-",
            "-" if each.elapsed_s is None else f"{each.elapsed_s:.2f}s",
            each.outcome,
            _command(each),
        ]
        for each in hooks
    ]
    print_table(["time", "event", "for", "took", "outcome", "command"], rows)


def print_hook_counts(hooks: Sequence[AuditedHook]) -> None:
    groups: dict[tuple[str, str], Counter[str]] = {}
    for each in hooks:
        groups.setdefault((each.hook.moment, _command(each)), Counter())[each.outcome] += 1
    rows = [
        [*hook, "; ".join(f"{count} {outcome}" for outcome, count in outcomes.items())]
        for hook, outcomes in groups.items()
    ]
    print_table(["hook", "command", "runs"], rows)


def _command(audited: AuditedHook) -> str:
    return safe_line(one_line(audited.hook.command, _COMMAND_COLUMNS))


def _fields(audited: AuditedHook) -> dict[str, object]:
    hook, returned = audited.hook, audited.returned or HookReturned(0, "")
    return {
        "time": audited.record.time,
        "agent": audited.record.agent,
        "event": hook.moment,
        "subject": audited.wanted.subject or None,
        "call": audited.wanted.call or None,
        "command": hook.command,
        "from_repository": hook.is_from_repository,
        "confined": audited.returned and returned.was_confined,
        "elapsed_s": audited.elapsed_s,
        "status": returned.status,
        "outcome": audited.outcome,
        "reason": returned.problem or returned.reason or None,
        "context": returned.context or None,
        "message": returned.message or None,
    }
