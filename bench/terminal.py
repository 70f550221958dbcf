"""A program on a pty, watched as raw bytes: a screen emulator would be slower than the program."""

import os
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fcntl import ioctl
from pathlib import Path

import psutil

from bench import BenchError
from bench.answers import Ask

ROWS, COLUMNS = 40, 100
_TIMEOUT_S = 600
_SILENCE_LIMIT_S = 60
_QUIET_S = 0.25
_TICK_S = 0.011
"""Just above the grain of the kernel's CPU times."""
_TAIL_BYTES = 2000
_WRITE_BYTES = 4096
_KEY = "ж".encode()
"""No program prints it unasked."""
_REPLIES = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[5n": b"\x1b[0n",
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b[0c": b"\x1b[?62;22c",
    b"\x1b[16t": b"\x1b[6;20;10t",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}
_QUERY = re.compile(b"|".join(map(re.escape, _REPLIES)))


class Terminal:
    """Times are those of `time.monotonic`, which the server's process shares."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        self._name = " ".join(argv)
        self._output = bytearray()
        self._answered_bytes = 0
        self._master, self._slave = os.openpty()
        termios.tcsetwinsize(self._master, (ROWS, COLUMNS))
        self.started = self._last_output = time.monotonic()
        self._process = subprocess.Popen(
            argv,
            env=env,
            cwd=folder,
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            start_new_session=True,
            preexec_fn=lambda: ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        os.close(self._master)
        os.close(self._slave)
        self._process.wait()

    def reach_prompt(self, sign: bytes) -> float:
        """Seconds from launch until the program, not the tty, echoed a key."""
        self.wait_for(sign)
        self._wait(lambda: not self._tty_echoes(), "the tty's echo to go off", poll_s=0.001)
        self._type(b"")
        elapsed_s = time.monotonic() - self.started
        if self._tty_echoes():
            raise self._failure("the echo may have been the tty's")
        os.write(self._master, b"\x7f")
        return elapsed_s

    def compose(self, line: str) -> None:
        self.settle()
        self._type(f"{line} ".encode())
        self.settle()

    def paste(self, text: bytes) -> float:
        """Seconds from its first byte until a key typed after it shows."""
        self.settle()
        started, unsent = time.monotonic(), memoryview(b"\x1b[200~%b\x1b[201~" % text)
        while unsent:
            unsent = unsent[os.write(self._master, unsent[:_WRITE_BYTES]) :]
            self._pump(0)
        self._type(b"")
        return time.monotonic() - started

    def enter(self) -> tuple[float, int]:
        """When the key was pressed, and how much had been shown by then."""
        pressed = time.monotonic()
        os.write(self._master, b"\r")
        return pressed, len(self._output)

    def turn(self, ask: Ask) -> float:
        """When Enter was pressed."""
        self.compose(ask.prompt)
        pressed, shown_bytes = self.enter()
        self.wait_for(ask.ending, shown_bytes)
        self.settle()
        return pressed

    def leave(self) -> None:
        self.settle()
        os.write(self._master, b"\x04")
        self.wait_exit()

    def wait_for(self, wanted: bytes, start: int = 0) -> None:
        def has_come() -> bool:
            nonlocal start
            found = self._output.find(wanted, start) >= 0
            start = max(start, len(self._output) - len(wanted))
            return found

        self._wait(has_come, repr(wanted))

    def wait_exit(self) -> float:
        """Seconds from launch."""
        self._wait(lambda: self._process.poll() is not None, "the exit", poll_s=0.002)
        elapsed_s = time.monotonic() - self.started
        if self._process.returncode:
            raise self._failure(f"exit status {self._process.returncode}")
        return elapsed_s

    def watch(self, duration_s: float) -> None:
        end = time.monotonic() + duration_s
        while (left_s := end - time.monotonic()) > 0:
            self._pump(left_s)

    def settle(self) -> None:
        """Until the program neither prints nor computes."""

        def is_quiet() -> bool:
            shown_bytes, cpu_s = len(self._output), self.cpu_s()
            self.watch(_QUIET_S)
            return len(self._output) == shown_bytes and self.cpu_s() - cpu_s < _TICK_S

        self._wait(is_quiet, "quiet", poll_s=0)

    def cpu_s(self) -> float:
        """User and system time of the whole tree, ended children included."""
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def resident_bytes(self) -> float:
        return self._sum(lambda process: process.memory_info().rss)

    def _sum(self, measure: Callable[[psutil.Process], float]) -> float:
        root, total = psutil.Process(self._process.pid), 0.0
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total

    def _type(self, text: bytes) -> None:
        start = len(self._output)
        os.write(self._master, text + _KEY)
        self.wait_for(_KEY, start)

    def _tty_echoes(self) -> bool:
        return bool(termios.tcgetattr(self._slave)[3] & termios.ECHO)

    def _wait(self, condition: Callable[[], bool], what: str, poll_s: float = 0.1) -> None:
        began = time.monotonic()
        while not condition():
            now, has_exited = time.monotonic(), self._process.poll() is not None
            if now > min(began + _TIMEOUT_S, max(began, self._last_output) + _SILENCE_LIMIT_S):
                raise self._failure(f"timed out waiting for {what}")
            if not self._pump(0 if has_exited else poll_s) and has_exited and not condition():
                raise self._failure(f"exited while waiting for {what}")

    def _pump(self, timeout_s: float) -> bool:
        if not select.select([self._master], [], [], timeout_s)[0]:
            return False
        start = max(self._answered_bytes, len(self._output) - max(map(len, _REPLIES)))
        self._output += os.read(self._master, 2**16)
        self._last_output = time.monotonic()
        for query in _QUERY.finditer(bytes(self._output[start:])):
            os.write(self._master, _REPLIES[query[0]])
            self._answered_bytes = start + query.end()
        return True

    def _failure(self, what: str) -> BenchError:
        tail = bytes(self._output[-_TAIL_BYTES:])
        return BenchError(f"{self._name}: {what}. Its last output:\n{tail!r}")
