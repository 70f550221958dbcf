"""`troupe verify`."""

import re
import sys
from argparse import Namespace
from dataclasses import asdict

from events.units import counted
from replay.audit.corpus import Corpus, Unread
from replay.audit.verify import verify
from store.errors import TroupeError, UsageError, explain
from store.readable.text import safe_line
from store.sessions import Session
from troupe.commands.common import corpus_to_audit, named_session, print_json
from troupe.commands.progress import progress


def run(arguments: Namespace) -> int:
    head = None if arguments.head is None else arguments.head.strip().lower()
    if head is not None and not re.fullmatch(r"[0-9a-f]{12,64}", head):
        raise UsageError("--head takes a head that verify printed, or its first 12 or more digits.")
    if arguments.all or arguments.json:
        if head:
            raise UsageError("--head does not go with --all or --json.")
        return _verify_each(corpus_to_audit(arguments), arguments.json)
    session = named_session(arguments.id)
    with progress(f"Verifying {session.id}, event") as shown:
        found = verify(session, lambda record: shown.reach(record.seq))
        head_seq = _seq_of_head(session, head, found.events) if head else None
    counts = (
        counted(found.events, "event"),
        counted(found.blobs, "blob"),
        counted(found.requests, "request"),
    )
    print(f"{session.id}: ok, {', '.join(counts)}\nhead {found.head}")
    if found.gap:
        print(safe_line(f"Warning: it may not be the whole session, as {found.gap}."))
    if head_seq:
        followed = counted(found.events - head_seq, "event")
        print(f"The log is unchanged up to that head, event {head_seq:,}; {followed} followed.")
    return 0


def _verify_each(corpus: Corpus, as_json: bool) -> int:
    outcomes: list[dict[str, object]] = []
    with progress("Verifying sessions") as shown:
        for each in shown.over(corpus):
            if isinstance(each, Unread):
                outcomes.append({"session": each.session, "ok": False, "problem": each.problem})
                continue
            session, _ = each
            try:
                found = verify(session)
                outcomes.append({"session": session.id, "ok": True, **asdict(found)})
            except (TroupeError, OSError) as error:
                outcomes.append({"session": session.id, "ok": False, "problem": explain(error)})
    for outcome in outcomes:
        if as_json:
            print_json(outcome)
        elif told := outcome.get("problem") or outcome.get("gap"):
            verdict = "ok, but" if outcome["ok"] else "bad:"
            print(safe_line(f"{outcome['session']}: {verdict} {told}"))
    bad = sum(not outcome["ok"] for outcome in outcomes)
    summary = (
        f"{counted(len(outcomes), 'session')} checked: {len(outcomes) - bad:,} ok, {bad:,} bad."
    )
    print(summary, file=sys.stderr if as_json else sys.stdout)
    return int(bad > 0)


def _seq_of_head(session: Session, prefix: str, last_seq: int) -> int:
    """Find the event whose hash starts with `prefix`, among those that end a batch."""
    reader = session.reader()
    found = [
        reader.last_seq
        for _ in reader.batches()
        if reader.head.startswith(prefix.encode()) and reader.last_seq <= last_seq
    ]
    if not found:
        raise TroupeError(
            f"{prefix} was never a head of {session.id} as it is now. Its log was rewritten or "
            "cut short since, or the hash is another session's."
        )
    if len(found) > 1:
        raise UsageError(f"{len(found)} heads start with {prefix}. Give more of the hash.")
    return found[0]
