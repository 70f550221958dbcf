"""A patch to look at: as `patch.py` makes it, with secrets masked. Everything here blocks."""

from collections.abc import Sequence
from contextlib import closing, suppress

from events.regex import regex
from store.checkpoints.patch import patch_of
from store.checkpoints.snapshots import Change, Snapshots
from store.config.secrets import Secrets
from store.textfile import NotText, decode

_HUNK_HEADING = regex(rb"^(@@ [-+\d, ]+ @@).*")


def masked_patch(snapshots: Snapshots, changes: Sequence[Change], secrets: Secrets) -> bytes:
    """Whole files are searched, since a hunk from the middle of a key looks harmless.

    The real lines are compared and the masked ones shown, so a changed secret is a change.
    """
    sides = [
        (c.path, side.oid) for c in changes if c.is_whole for side in (c.before, c.after) if side
    ]
    shown: dict[bytes, bytes] = {}
    has_wide_secret = False
    with closing(snapshots.store.read(oid for _, oid in sides)) as contents:
        for (path, _), data in zip(sides, contents, strict=True):
            text = data.decode(errors="replace")
            if (masked := secrets.mask(text, path)) != text:
                lines = zip(data.split(b"\n"), text.split("\n"), masked.split("\n"), strict=True)
                shown |= {line: now.encode() for line, was, now in lines if was != now}
            if b"\0" in data:  # Git takes UTF-16 for binary, and would put all of it in the patch.
                with suppress(NotText):
                    has_wide_secret |= bool(secrets.find(decode(data).text, path))
    if not (shown or has_wide_secret):
        return patch_of(snapshots, changes)
    # A hunk's heading quotes the start of an earlier line, which may be part of a secret.
    return b"\n".join(
        _HUNK_HEADING.sub(rb"\1", line[:1] + shown.get(line[1:], line[1:]))
        for line in patch_of(snapshots, changes, has_binary=False).split(b"\n")
    )
