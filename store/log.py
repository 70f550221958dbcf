"""The append-only log: a reader that checks the chain, and the one writer."""

import errno
import fcntl
import os
import re
import shlex
import time
from array import array
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from hashlib import sha256
from itertools import accumulate, islice
from pathlib import Path
from typing import IO

import msgspec

from events.base import Event, Record
from events.runtime.engine import with_chunks_joined
from events.session import FORMAT_VERSION
from store.atomic import replacing, sync_folder, sync_to_disk, write_atomically
from store.errors import TroupeError
from store.home import make_private_folder
from store.lines import STARTS_A_WRITE, chained_hash, decode_line, encode_batch
from store.skim import skim

LOG_NAME = "events.jsonl"
SET_ASIDE_PATTERN = "*-after-*.jsonl"
_COPY_BYTES = 2**20
_BUFFER_BYTES = 2**16
_LOCK_TRIES = 5
_HOLE = bytes(16)
_HOLE_WITHIN_BYTES = 256 * 1024
"""Power loss can leave zeros amid the last write. Further from the end, zeros are damage."""


class LogDamaged(TroupeError):
    def __init__(self, path: Path, seq: int, fault: str) -> None:
        name = path.parent.name if path.name == LOG_NAME else str(path)
        can_fork = seq > 1 and (path.name == LOG_NAME or path.suffix == ".troupe")
        offer = f" `troupe fork {shlex.quote(name)}` opens a copy of them." if can_fork else ""
        super().__init__(f"{path}: event {seq} {fault}. The events before it are intact.{offer}")
        self.seq = seq


class LogLocked(TroupeError):
    pass


class LogReader:
    """Yields whole batches. Called again, it goes on from the last one, so it can follow a log."""

    def __init__(
        self,
        path: Path,
        decoder: msgspec.json.Decoder[Event] | None = None,
        opener: Callable[[], AbstractContextManager[IO[bytes]]] | None = None,
    ) -> None:
        """`opener` is for a log that lies inside the file at `path`."""
        self.path = path
        self._open = opener or (lambda: path.open("rb", _BUFFER_BYTES))
        self._decoder = decoder
        self.head = b""
        self.offsets = array("Q", [0])
        """Where the line of each `seq` ends."""
        self.torn_bytes = 0
        """What follows the last whole batch."""
        self.torn_lines = 0
        self.is_torn_by_zeros = False

    @property
    def last_seq(self) -> int:
        return len(self.offsets) - 1

    def records(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from batch

    def skim(self, types: Container[str], *, with_pieces: bool = True) -> Iterator[Record]:
        """The records of these types, quickly. The whole chain is checked, as by `records`.

        Most of a reply's chunks are left out, but never its first. Without `with_pieces`, a
        request may come without its content.
        """
        with self._open() as file:
            file.seek(self.offsets[-1])
            lines: list[bytes] = []
            while more := file.readlines(_COPY_BYTES):
                lines += more
                if not self.last_seq:
                    self._check_format(lines[0])
                skimmed = skim(lines, self.head, self.last_seq, types, with_pieces=with_pieces)
                if not skimmed:
                    break
                self.head = skimmed.head
                sizes = map(len, lines[: skimmed.lines])
                self.offsets.extend(accumulate(sizes, initial=self.offsets.pop()))
                del lines[: skimmed.lines]
                yield from skimmed.records
        if lines:  # They are damaged or torn.
            yield from (each for each in self.records() if each.event.type_name() in types)

    def batches(self) -> Iterator[list[Record]]:
        batch: list[Record] = []
        ends: list[int] = []
        head, offset = self.head, self.offsets[-1]
        with self._open() as file:
            file.seek(offset)
            for line in file:
                offset += len(line)
                if not line.endswith(b"\n"):
                    break
                seq = self.last_seq + len(batch) + 1
                if seq == 1:
                    self._check_format(line)
                if not (head := chained_hash(line, head) or b""):
                    rest = file.read(_HOLE_WITHIN_BYTES) if _HOLE in line else None
                    if rest is None or not _may_be_one_write(line, rest):
                        raise LogDamaged(self.path, seq, "does not match its hash")
                    offset += len(rest)
                    self.is_torn_by_zeros = True
                    break
                record, ends_batch = self._decode(line, seq)
                batch.append(record)
                ends.append(offset)
                if ends_batch:
                    self.head = head
                    self.offsets.extend(ends)
                    yield batch
                    batch, ends = [], []
        self.torn_bytes, self.torn_lines = offset - self.offsets[-1], len(batch)

    def lines_through(self, seq: int) -> Iterator[bytes]:
        """The log from its start, byte for byte."""
        with self._open() as file:
            yield from islice(file, seq)

    def _decode(self, line: bytes, seq: int) -> tuple[Record, bool]:
        try:
            record, ends_batch = decode_line(line, self._decoder)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            fault = f"cannot be read ({error}); a newer troupe may have written it"
            raise LogDamaged(self.path, seq, fault) from error
        if record.seq != seq:
            raise LogDamaged(self.path, seq, f"is numbered {record.seq}")
        return record, ends_batch

    def _check_format(self, line: bytes) -> None:
        found = re.search(rb'"format":(\d{1,9})', line)
        if found and int(found[1]) > FORMAT_VERSION:
            raise TroupeError(
                f"{self.path}: event 1 names log format {int(found[1])}, and this troupe reads "
                f"up to format {FORMAT_VERSION}. Upgrade troupe to open it."
            )


def _may_be_one_write(holed_line: bytes, rest: bytes) -> bool:
    return len(rest) < _HOLE_WITHIN_BYTES and not STARTS_A_WRITE.search(holed_line[-1:] + rest)


def is_being_written(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class LogWriter:
    """Holds an OS lock, which dies with the process. Call `recover` before anything else."""

    def __init__(self, path: Path, reader: LogReader | None = None) -> None:
        """Given a `reader`, it goes on from where that one stands."""
        self.path = path
        self._reader = reader or LogReader(path)
        self._dirty = False
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        for _ in range(_LOCK_TRIES):  # `is_being_written` holds the lock for an instant.
            with suppress(BlockingIOError):
                fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.01)
        self.close()
        name = path.parent.name
        raise LogLocked(
            f"Session {name} is open in another troupe process. "
            f"`troupe attach {name}` joins it (add --read-only unless it has --listen), "
            f"and `troupe fork {name}` opens a copy."
        )

    @property
    def position(self) -> tuple[bytes, "array[int]"]:
        """The last line's hash, and where each line ends. Setting it skips those in `recover`."""
        return self._reader.head, self._reader.offsets

    @position.setter
    def position(self, position: tuple[bytes, "array[int]"]) -> None:
        self._reader.head, self._reader.offsets = position

    def recover(self, restore: Callable[[list[Record]], None]) -> Path | None:
        """Hand over every whole batch. A torn last one is set aside, in the file returned."""
        for batch in with_chunks_joined(self._reader.batches()):
            restore(batch)
        if not self._reader.torn_bytes:
            return None
        size_bytes = self._reader.offsets[-1]
        fragment = os.pread(self._fd, self._reader.torn_bytes, size_bytes)
        name = f"torn-after-{self._reader.last_seq}-{sha256(fragment).hexdigest()[:8]}.jsonl"
        aside = self.path.with_name(name)
        write_atomically(aside, fragment, mode=0o600)
        self._truncate(size_bytes)
        return aside

    def append(self, batches: Sequence[Sequence[Record]]) -> str:
        """Gives what the user must be told, if anything."""
        head, offsets = self._reader.head, self._reader.offsets
        lines: list[bytes] = []
        for batch in batches:
            batch_lines, head = encode_batch(batch, head, joined=bool(lines))
            lines += batch_lines
        offset = offsets[-1]
        size_bytes = os.fstat(self._fd).st_size
        if size_bytes < offset or (size_bytes > offset and not self._dirty):
            raise OSError(errno.EIO, "another program has changed it")
        if self._dirty:
            # After a failed sync the kernel may have dropped pages, so all is written again.
            self._truncate(offset)
        self._dirty = True
        data = memoryview(b"".join(lines))
        written = 0
        while written < len(data):
            written += self._write(data[written:], offset + written)
        self._sync()
        notice = "" if self._is_at_its_path() else self._put_back()
        if offset == 0:
            sync_folder(self.path.parent)
        self._dirty = False
        self._reader.head = head
        for line in lines:
            offsets.append(offsets[-1] + len(line))
        return notice

    def _is_at_its_path(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._fd), self.path.stat())
        except FileNotFoundError:
            return False

    def _put_back(self) -> str:
        """A sync tool may replace the file with a copy, and a clean-up may remove its folder."""
        make_private_folder(self.path.parent)
        what = "was moved or deleted. It is back, but stored content that went with it is lost"
        if self.path.exists():
            if is_being_written(self.path):
                raise OSError(errno.EBUSY, "another troupe process has a copy of it open")
            what = "was replaced by another file. It is back"
            if not self._begins_with(self.path):
                aside = self.path.with_name(f"replaced-after-{self._reader.last_seq}.jsonl")
                self.path.replace(aside)
                what += f", and that file, which differs, is kept as {aside}"
        with replacing(self.path, mode=0o600) as file:
            for start in range(0, os.fstat(self._fd).st_size, _COPY_BYTES):
                file.write(os.pread(self._fd, _COPY_BYTES, start))
        with self.path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The number stays the same, since another thread may be reading by it.
            os.dup2(file.fileno(), self._fd, inheritable=False)
        return f"The log {self.path} {what}."

    def _begins_with(self, other: Path) -> bool:
        with other.open("rb") as file:
            while piece := file.read(_COPY_BYTES):
                if os.pread(self._fd, len(piece), file.tell() - len(piece)) != piece:
                    return False
        return True

    def read(self, after_seq: int, count: int) -> list[Record]:
        start, stop = self._reader.offsets[after_seq], self._reader.offsets[after_seq + count]
        lines = os.pread(self._fd, stop - start, start).split(b"\n")[:-1]
        return [decode_line(line)[0] for line in lines]

    def size_bytes(self, after_seq: int, count: int) -> int:
        return self._reader.offsets[after_seq + count] - self._reader.offsets[after_seq]

    def close(self) -> None:
        os.close(self._fd)

    def _write(self, data: memoryview, offset: int) -> int:
        return os.pwrite(self._fd, data, offset)

    def _sync(self) -> None:
        sync_to_disk(self._fd)

    def _truncate(self, size_bytes: int) -> None:
        os.ftruncate(self._fd, size_bytes)
