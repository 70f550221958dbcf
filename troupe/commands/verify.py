"""`troupe verify`."""

import re
from argparse import Namespace

from events.units import counted
from replay.audit.verify import verify
from store.errors import TroupeError, UsageError
from store.sessions import Session
from troupe.commands.common import named_session
from troupe.commands.progress import progress


def run(arguments: Namespace) -> int:
    head = None if arguments.head is None else arguments.head.strip().lower()
    if head is not None and not re.fullmatch(r"[0-9a-f]{12,64}", head):
        raise UsageError("--head takes a head that verify printed, or its first 12 or more digits.")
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
    if head_seq:
        followed = counted(found.events - head_seq, "event")
        print(f"The log is unchanged up to that head, event {head_seq:,}; {followed} followed.")
    return 0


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
