"""The sandbox on Linux.

The session's namespaces are made once, and live for as long as troupe holds their descriptors.
Each command enters them with `nsenter`, so that all share one loopback interface and one view of
the package caches, and is then confined by a bubblewrap of its own.
"""

import os
import platform
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

import trio

from actors.world.process import run_process
from actors.world.sandbox import seccomp
from actors.world.sandbox.layout import FindRules, Rule, SandboxError, folders_to_pin, rule_above
from events.text import one_line

_SETUP_TIMEOUT_S = 20
_NAMESPACES = {"user": "user", "net": "net", "mount": "mnt"}
_HAND_OVER = f"""
import os, socket
listener = socket.create_server(("127.0.0.1", 0), backlog=128)
held = [os.open("/proc/self/ns/" + name, os.O_RDONLY) for name in {list(_NAMESPACES.values())}]
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno(), *held])
"""
_ISOLATION = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL")
_INSTALL = "{0} is not installed. Get it with `sudo apt install {0}`, or your system's like."
_ALLOW_NAMESPACES = (
    "It needs user namespaces: on Ubuntu 24.04 and later give bwrap an AppArmor profile, and in a"
    " container allow them. See docs/sandbox.md."
)


class Bubblewrap:
    kind: Literal["bubblewrap"] = "bubblewrap"

    def __init__(self, find: Callable[[str], str], temporary: Path, caches: Sequence[Path]) -> None:
        """Makes the session's namespaces. This blocks."""
        if platform.machine() not in seccomp.MACHINES:
            raise SandboxError(f"troupe has no sandbox for {platform.machine()} processors.")
        self._bwrap, self._nsenter = find("bwrap"), find("nsenter")
        if not (self._bwrap and self._nsenter):
            raise SandboxError(_INSTALL.format("util-linux" if self._bwrap else "bubblewrap"))
        self._filter = seccomp.program(platform.machine())
        self._views = {cache: temporary / f"cache-{n}" for n, cache in enumerate(caches)}
        try:
            listener, *self._namespaces = self._make_namespaces()
        except SandboxError:
            # Overlays need bubblewrap 0.11 and Linux 5.11. Without them the caches start empty.
            self._views = {}
            listener, *self._namespaces = self._make_namespaces()
        self.proxy_socket = socket.socket(fileno=listener)

    def _make_namespaces(self) -> list[int]:
        command = [self._bwrap, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
        for cache, view in self._views.items():
            folders = [view.with_suffix(".changes"), view.with_suffix(".work"), view]
            for folder in folders:
                folder.mkdir()
            command += ["--overlay-src", str(cache), "--overlay", *map(str, folders)]
        command += [os.path.realpath(sys.executable), "-I", "-S", "-c", _HAND_OVER]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            try:
                done = subprocess.run(
                    command,
                    stdin=theirs.fileno(),
                    capture_output=True,
                    cwd="/",
                    env={},
                    timeout=_SETUP_TIMEOUT_S,
                    start_new_session=True,
                )
            except subprocess.TimeoutExpired:
                raise SandboxError(f"bubblewrap did not start in {_SETUP_TIMEOUT_S} s.") from None
            theirs.close()
            descriptors = socket.recv_fds(ours, 1, 1 + len(_NAMESPACES))[1]
        if not descriptors:
            said = one_line(done.stderr.decode(errors="replace"), 200) or "no message"
            raise SandboxError(f"bubblewrap cannot run here ({said}). {_ALLOW_NAMESPACES}")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        return descriptors

    async def run(
        self,
        command: Sequence[str],
        folder: Path,
        find_rules: FindRules,
        environment: Mapping[str, str],
        on_output: Callable[[bytes], None],
        pass_fds: Sequence[int] = (),
    ) -> int:
        """bubblewrap starts at once, and waits for its options while the rules are found.

        It refuses an empty seccomp filter, and gets the real one only after the last option. So
        if troupe dies or fails before then, the command never runs.
        """
        held = zip(_NAMESPACES, self._namespaces, strict=True)
        enter = [f"--{name}=/proc/{os.getpid()}/fd/{descriptor}" for name, descriptor in held]
        reader, writer = os.pipe()
        with (
            open(reader, "rb", 0) as options_in,  # noqa: PTH123
            closing(trio.lowlevel.FdStream(writer)) as options_out,
            tempfile.TemporaryFile() as filter_file,  # The Pythons of conda lack `memfd_create`.
        ):

            async def hand_over() -> None:
                options_in.close()
                options = self._options(folder, await find_rules(), environment)
                with suppress(trio.BrokenResourceError):  # It has failed, and its output says why.
                    await options_out.send_all(b"".join(os.fsencode(o) + b"\0" for o in options))
                    os.pwrite(filter_file.fileno(), self._filter, 0)
                options_out.close()

            given = "--args", str(reader), "--seccomp", str(filter_file.fileno())
            confined = [self._bwrap, *given, *_ISOLATION, "--", *command]
            entering = [self._nsenter, *enter, "--preserve-credentials", "--", *confined]
            fds = filter_file.fileno(), reader, *pass_fds
            return await run_process(entering, Path("/"), {}, on_output, fds, hand_over)

    def _options(
        self, folder: Path, rules: dict[Path, Rule], environment: Mapping[str, str]
    ) -> Iterator[str]:
        yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
        yield from (*self._mounts(rules), "--chdir", str(folder))
        # A variable such as LD_PRELOAD may name a file in the folder, so none is set outside.
        for name, value in {**environment, "TMPDIR": "/tmp"}.items():
            yield from ("--setenv", name, value)

    def _mounts(self, rules: dict[Path, Rule]) -> Iterator[str]:
        rules = {p: rule for p, rule in rules.items() if rule.kind != "cache" or p in self._views}
        pins = folders_to_pin(rules)
        for path in rules:
            _remove_links_on_the_way(path, rule_above(path, rules))
        for path, rule in rules.items():
            source = str(self._views[path] if rule.kind == "cache" else rule.source or path)
            if rule.kind == "deny" and path.is_dir():
                yield from ("--perms", "0000", "--tmpfs", str(path), "--remount-ro", str(path))
            elif rule.kind == "deny":
                # The device cannot be opened there, and git does not take it for a file to add.
                yield from ("--ro-bind", os.devnull, str(path))
            elif rule.kind in ("read", "protect"):
                yield from ("--ro-bind", source, str(path))
            else:
                if pinned := pins.get(path):
                    # A mount point cannot be renamed, even once another mount lies over it. In
                    # plain view it would make a move across it fail.
                    yield from ("--bind", source, str(path))
                    for folder in sorted(pinned, reverse=True):
                        yield from ("--tmpfs", str(folder))
                yield from ("--bind", source, str(path))

    def close(self) -> None:
        self.proxy_socket.close()
        while self._namespaces:
            os.close(self._namespaces.pop())


def _remove_links_on_the_way(path: Path, above: Rule | None) -> None:
    """bubblewrap makes its mount points in the scratch folders, where a command can lay links."""
    if above and above.kind == "scratch" and above.source:
        step = str(above.source)
        for part in path.parts[len(above.path.parts) :]:
            if os.path.islink(step := f"{step}/{part}"):  # noqa: PTH114
                with suppress(OSError):
                    Path(step).unlink()
