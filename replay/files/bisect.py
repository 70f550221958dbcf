"""Finds the first recorded change after which a command fails."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from events.workspace import Snapshot
from replay.files.steps import Step
from store.checkpoints.report import last_turn
from store.checkpoints.sessions import RecordedCheckpoints
from store.errors import TroupeError, UsageError

Verdict = Literal["passes", "fails", "cannot tell"]


class Break(NamedTuple):
    last_good: Snapshot
    suspects: Sequence[Step]
    """The command fails after the last of them, and could not tell after any other."""


def steps_between(
    steps: Sequence[Step], checkpoints: RecordedCheckpoints, good: int | None, bad: int | None
) -> list[Step]:
    """From the last step of turn `good` to the last one of turn `bad`."""
    last = last_turn(checkpoints)
    for flag, turn, least in ("--good", good, 0), ("--bad", bad, 1):
        if turn is not None and not least <= turn <= last:
            raise UsageError(f"{flag}: there is no turn {turn}; the last is {last}.")
        if turn:
            checkpoints.files_after(turn)
    if good is not None and bad is not None and good >= bad:
        raise UsageError("--good must be an earlier turn than --bad.")
    kept = set(map(id, checkpoints.taken))
    steps = [s for s in steps if id(s.taken) in kept and (bad is None or s.taken.turn <= bad)]
    start = max((n for n, step in enumerate(steps) if step.taken.turn <= (good or 0)), default=0)
    if len(steps) - start < 2:
        raise TroupeError("No change was recorded, so there is nothing to bisect.")
    return steps[start:]


def find_break(steps: Sequence[Step], judge: Callable[[Step], Verdict]) -> Break:
    """It checks both ends, and then takes one run for each halving."""
    verdicts: dict[Snapshot, Verdict] = {}

    def verdict_after(index: int) -> Verdict:
        files = steps[index].taken.after
        if files not in verdicts:  # A rewind brings back files that were judged already.
            verdicts[files] = judge(steps[index])
        return verdicts[files]

    good, bad = 0, len(steps) - 1
    if (verdict := verdict_after(bad)) != "fails":
        raise TroupeError(
            f"The command {verdict} after the last change, so there is no failure to find. "
            "Its cause may be newer, or left out of checkpoints. --bad TURN ends earlier."
        )
    if (verdict := verdict_after(good)) != "passes":
        raise TroupeError(
            f"The command {verdict} even before the first change. If it passed after some turn, "
            "name that with --good TURN."
        )
    skipped: set[int] = set()
    while untried := [index for index in range(good + 1, bad) if index not in skipped]:
        middle = untried[len(untried) // 2]
        match verdict_after(middle):
            case "passes":
                good = middle
            case "fails":
                bad = middle
            case "cannot tell":
                skipped.add(middle)
    return Break(steps[good].taken.after, steps[good + 1 : bad + 1])
