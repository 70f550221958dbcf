"""Every hook that a session started, and what came of it, as the log has it."""

from dataclasses import dataclass

from events.base import Record
from events.hooks import Hook, HookReturned, HooksFinished, HooksLoaded, HooksWanted

_OUTCOMES = {"": "ok", "allow": "allowed", "ask": "asked", "block": "blocked"}


@dataclass
class AuditedHook:
    hook: Hook
    wanted: HooksWanted
    record: Record
    returned: HookReturned | None = None
    elapsed_s: float | None = None
    was_stopped: bool = False

    @property
    def outcome(self) -> str:
        """A `stopped` or `unfinished` hook may have done any part of its work."""
        if not self.returned:
            return "stopped" if self.was_stopped else "unfinished"
        if self.returned.problem:
            return "failed, blocked" if self.returned.verdict == "block" else "failed"
        return _OUTCOMES[self.returned.verdict]


class HookAudit:
    def __init__(self) -> None:
        self._hooks: dict[tuple[str, str], Hook] = {}
        self._runs: dict[int, dict[str, AuditedHook]] = {}

    @property
    def started(self) -> list[AuditedHook]:
        return [each for run in self._runs.values() for each in run.values()]

    def of_run(self, run: int) -> list[AuditedHook]:
        return list(self._runs.get(run, {}).values())

    def apply(self, record: Record) -> None:
        match event := record.event:
            case HooksLoaded():
                self._hooks |= {(hook.moment, hook.id): hook for hook in event.hooks}
            case HooksWanted():
                hooks = filter(None, (self._hooks.get((event.moment, h)) for h in event.hooks))
                self._runs[record.seq] = {h.id: AuditedHook(h, event, record) for h in hooks}
            case HookReturned() if each := self._runs.get(event.run, {}).get(event.hook):
                each.returned, each.elapsed_s = event, round(record.time - each.record.time, 3)
            case HooksFinished(was_stopped=True):
                for each in self._runs.get(event.run, {}).values():
                    each.was_stopped = True
