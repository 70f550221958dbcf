"""The sandbox on macOS. It has no namespaces, so it can only allow or refuse a path."""

import json
import socket
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from actors.world.process import run_process
from actors.world.sandbox.layout import FindRules, Kind, Rule, SandboxError, folders_to_pin

_PROGRAM = Path("/usr/bin/sandbox-exec")
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read*)
(allow signal process-info* (target same-sandbox))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_VERDICTS: dict[Kind, str] = {
    # Names stay visible, since resolving a path to the folder passes through the home.
    "scratch": "deny file-read-data file-write*",
    "read": "allow file-read-data",
    "cache": "allow file-read-data",
    "write": "allow file-read-data file-write*",
    "protect": "deny file-write*",
    "deny": "deny file-read-data file-write*",
}
_CACHE_VARIABLES = (
    "XDG_CACHE_HOME",
    "npm_config_cache",
    "PIP_CACHE_DIR",
    "GOCACHE",
    "UV_CACHE_DIR",
)


class Seatbelt:
    kind: Literal["seatbelt"] = "seatbelt"

    def __init__(self, temporary: Path, git_settings: Path) -> None:
        if not _PROGRAM.exists():
            raise SandboxError(f"This macOS has no {_PROGRAM}.")
        self._own, self._git_settings = temporary / "tmp", git_settings
        self._own.mkdir()
        self.proxy_socket = socket.create_server(("127.0.0.1", 0))

    async def run(
        self,
        command: Sequence[str],
        folder: Path,
        find_rules: FindRules,
        environment: Mapping[str, str],
        on_output: Callable[[bytes], None],
        pass_fds: Sequence[int] = (),
    ) -> int:
        rules = await find_rules()
        variables = {
            **environment,
            **{name: str(self._own / name.lower()) for name in _CACHE_VARIABLES},
            "TMPDIR": str(self._own),
            "GIT_CONFIG_GLOBAL": str(self._git_settings),
        }
        text = profile({**rules, self._own: Rule("write", self._own)})
        return await run_process(
            [str(_PROGRAM), "-p", text, "--", *command], folder, variables, on_output, pass_fds
        )

    def close(self) -> None:
        self.proxy_socket.close()


def profile(rules: dict[Path, Rule]) -> str:
    """The last line that matches a path decides, so the rules keep their order."""
    lines = [_BASE]
    for path, rule in rules.items():
        lines.append(f"({_VERDICTS[rule.kind]} (subpath {_quoted(path)}))")
    for place, folders in folders_to_pin(rules).items():
        lines += (f"(deny file-write-unlink (literal {_quoted(p)}))" for p in (place, *folders))
    return "\n".join(lines)


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
