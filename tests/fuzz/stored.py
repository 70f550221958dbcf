"""Properties of the readers of logs, bundles and saved sessions, which may be a stranger's."""

import io
import json
import struct
from contextlib import redirect_stdout, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from events.base import Record
from events.turns import LineSubmitted
from replay.audit.verify import verify
from replay.check import check
from replay.player import play
from store.bundle import FORMAT, VERSION, Bundle, Manifest, write_zip
from store.errors import TroupeError
from store.home import Home
from store.lines import encode_batch
from store.log import LogReader
from store.readable.audit import Audit
from store.readable.text import request_lines
from store.saved import SavedError, read_saved, write_saved
from store.sessions import BundledSession, Session
from tests.fuzz.holding import file_holding

RECORDING = Session(Path(__file__).parents[1] / "recordings" / "edit_with_approval")
EDIT = struct.Struct("<HHB")
"""Which event, which of its values, and what becomes of it."""
_HOSTILE = {
    int: (0, 1, -1, 2, 99, 10**10, -(10**10), 10**400),
    float: (0.0, -1.0, 1e18, 1e308, -1e308),
    str: ("", "x", "\x1b[2J\0", "../../x", "0" * 64, "{", "[" * 2000, "null", '{"command":1}'),
    bool: (True, False),
}


def _small_log():
    records = [Record(seq, 1.5, "input", None, LineSubmitted("é\n")) for seq in (1, 2, 3)]
    first, head = encode_batch(records[:2], b"")
    return b"".join(first + encode_batch(records[2:], head)[0])


def _small_bundle():
    file = io.BytesIO()
    write_zip(file, Manifest(FORMAT, VERSION, "abc"), [LOG], [(_BLOB_NAME, _BLOB)])
    return file.getvalue()


_BLOB = b"blob" * 20
_BLOB_NAME = sha256(_BLOB).hexdigest()
LOG = _small_log()
BUNDLE = _small_bundle()
SAVED = b"""{"format": "troupe-session", "version": 1, "name": "a", "session": "abc",
"settings": {"mode": "ask", "effort": "balanced", "template": "", "model": "compat/m"},
"turns": [{"outcome": "answered", "messages": [
{"role": "user", "parts": [{"part": "text", "source": "typed", "text": "hi"},
 {"part": "media", "source": "file", "media_type": "image/png", "tokens": 1, "data": "YQ=="}]},
{"role": "assistant", "parts": [
 {"part": "call", "source": "model", "id": "c", "tool": "f", "arguments": "{}"}]},
{"role": "user", "parts": [
 {"part": "result", "source": "tool result", "id": "c", "tool": "f", "text": "ok"}]}]}]}"""


def log(data):
    """What is read is what was written, and every other byte is counted or refused."""
    with file_holding("events.jsonl", data) as path:
        reader = LogReader(path)
        try:
            batches = list(reader.batches())
        except TroupeError:
            return False
    written, head = b"", b""
    for batch in batches:
        lines, head = encode_batch(batch, head)
        written += b"".join(lines)
    assert data.startswith(written) and len(written) + reader.torn_bytes == len(data)
    return bool(batches)


def bundle(data):
    with file_holding("a.troupe", data) as path:
        try:
            session = BundledSession(path, Bundle(path))
            session.overview()
            verified = verify(session)
            assert session.blobs.get(_BLOB_NAME) == _BLOB
        except TroupeError:
            return False
        finally:
            assert list(path.parent.iterdir()) == [path]
        assert LOG.startswith(b"".join(session.reader().lines_through(verified.events)))
    return True


def saved(data):
    with file_holding("a.json", data) as path:
        try:
            session = read_saved(path)
        except SavedError:
            return False
        assert read_saved(write_saved(path.parent, session)) == session
    return True


@cache
def _recorded_lines():
    return RECORDING.log.read_bytes().splitlines()


def recorded_events():
    return [json.loads(line) for line in _recorded_lines()]


def chained(events):
    """A log whose numbers and hashes are right, whatever its events say."""
    lines, head = [], b""
    for seq, event in enumerate(events, 1):
        fields = {name: value for name, value in event.items() if name != "hash"} | {"seq": seq}
        body = json.dumps(fields, separators=(",", ":")).encode()[:-1]
        head = sha256(head + body).hexdigest().encode()
        lines.append(b'%b,"hash":"%b"}\n' % (body, head))
    return b"".join(lines)


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if key not in ("type", "seq", "hash", "end"):
            yield holder, key
            if isinstance(value, dict | list):
                yield from _places(value)


def _edit(events, which, where, how):
    event = events[which % len(events)]
    places = list(_places(event))
    if how % 8 == 0 or not places:
        events.remove(event)
    elif how % 8 == 1:
        events.insert(where % len(events), event)
    else:
        holder, key = places[where % len(places)]
        if how % 8 != 2 and (values := _HOSTILE.get(type(holder[key]))):
            holder[key] = values[how // 8 % len(values)]
        else:
            del holder[key]


def _audit(session):
    audit = Audit.of(session)
    for number, request in audit.requests.items():
        assert request.outcome and request.cost_usd != ""
        list(request_lines(audit.labelled(number)))


def _play(session):
    with redirect_stdout(io.StringIO()) as shown:
        play(session, speed=1, until=None, home=Home(session.folder), environment={"TERM": "dumb"})
    assert "\x1b" not in shown.getvalue()


def _check(session):
    if divergence := check(session).divergence:
        assert divergence.describe()


def hostile_log(data):
    """The bytes are edits to a real session, so that they get past the chain and the schema."""
    events = recorded_events()
    for edit in EDIT.iter_unpack(data[: min(len(data) // EDIT.size, 8) * EDIT.size]):
        _edit(events, *edit)
    read = 0
    with file_holding("events.jsonl", chained(events)) as path:
        (path.parent / "blobs").symlink_to(RECORDING.blobs.folder)
        for reader in (verify, _audit, _play, _check):
            with suppress(TroupeError):
                reader(Session(path.parent))
                read += 1
    return read == 4
