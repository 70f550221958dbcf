from contextlib import closing, nullcontext

import msgspec
import pytest

from events.base import Record
from events.session import LogStarted, NoticeRaised
from events.vocabulary import EVENT_TYPES
from store.errors import TroupeError
from store.lines import Envelope
from store.log import LogDamaged, LogReader, LogWriter


def batch(*seqs):
    return [Record(seq, 1.5, "test", None, NoticeRaised(f"é\u2028{seq}")) for seq in seqs]


def write(path, *batches):
    with closing(LogWriter(path)) as log:
        aside = log.recover(lambda batch: None)
        log.append(batches)
    return aside


def test_a_log_cut_at_any_byte_keeps_its_whole_batches(tmp_path):
    path = tmp_path / "events.jsonl"
    write(path, batch(1))
    kept = path.stat().st_size
    write(path, batch(2, 3))
    whole = path.read_bytes()
    for size in range(kept + 1, len(whole)):
        path.write_bytes(whole[:size])
        assert write(path, batch(2)).read_bytes() == whole[kept:size]
        assert list(LogReader(path).records()) == batch(1, 2)


def test_any_changed_byte_names_its_event(tmp_path):
    path = tmp_path / "events.jsonl"
    write(path, batch(1, 2), batch(3))
    whole = path.read_bytes()
    for index in range(len(whole) - 1):
        path.write_bytes(whole[:index] + bytes([whole[index] ^ 1]) + whole[index + 1 :])
        with pytest.raises(LogDamaged) as raised:
            list(LogReader(path).records())
        assert raised.value.seq == whole[:index].count(b"\n") + 1


def test_a_newer_format_is_refused(tmp_path):
    write(tmp_path / "log", [Record(1, 0.0, "bus", None, LogStarted(99, "id", "/"))])
    with pytest.raises(TroupeError, match="Upgrade troupe"):
        list(LogReader(tmp_path / "log").records())


def test_no_event_has_a_field_of_the_envelope():
    for kind in EVENT_TYPES.values():
        names = {field.encode_name for field in msgspec.structs.fields(kind)}
        assert names.isdisjoint({*Envelope.__struct_fields__, "type", "hash"})


@pytest.mark.parametrize(("following", "is_torn"), [(3, True), (3000, False)])
def test_zeros_are_a_torn_write_only_near_the_end(tmp_path, following, is_torn):
    path = tmp_path / "events.jsonl"
    write(path, *(batch(seq) for seq in range(1, following + 2)))
    data = bytearray(path.read_bytes())
    start = data.index(b"\n") + 20
    data[start : start + 64] = bytes(64)
    path.write_bytes(data)
    with nullcontext() if is_torn else pytest.raises(LogDamaged):
        assert data.endswith(write(path, batch(2)).read_bytes())
        assert list(LogReader(path).records()) == batch(1, 2)


def test_a_lone_surrogate_does_not_keep_a_batch_off_the_disk(tmp_path):
    write(tmp_path / "log", [Record(1, 0.0, "test", None, NoticeRaised("a\udce9"))])
    assert next(LogReader(tmp_path / "log").records()).event.text == "a\ufffd"
