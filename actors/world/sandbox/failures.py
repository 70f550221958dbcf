"""Tells from a failed command's output what the sandbox may have stopped."""

import re
from collections.abc import Iterator
from pathlib import Path

from actors.world.sandbox.layout import Rule, rule_above
from events.regex import regex
from events.sandbox import Confinement

_READ_ONLY = regex(r"read-only file system|EROFS|resource busy|EBUSY", re.IGNORECASE)
_NO_NETWORK = regex(
    r"network is unreachable|could not resolve|name resolution|ENETUNREACH|EAI_AGAIN"
    r"|name or service not known|connection refused|couldn't connect to server",
    re.IGNORECASE,
)
_REFUSED_CALL = regex(r"operation not permitted|EPERM", re.IGNORECASE)
_UNREADABLE = regex(
    r".*(no such file|not found|permission denied|ENOENT|EACCES|does not exist"
    r"|can only add regular files|unsupported file type).*",  # git, of a denied file's stand-in.
    re.IGNORECASE,
)
_PATH = regex(r"""[^\s'"`‘’:,()\[\]]+""")
_LOOKED_AT_CHARACTERS = 20_000
_WRITES: dict[Confinement, str] = {
    "read-only": "a write: this command was run where nothing can be written",
    "folder": "a write outside the folder and $TMPDIR, or to .git, .troupe or .mcp.json",
    "git": "a write outside the folder, or to git's config or hooks",
}


def stopped(
    output: str, confinement: Confinement, folder: Path, rules: dict[Path, Rule]
) -> Iterator[str]:
    output = output[-_LOOKED_AT_CHARACTERS:]
    if _READ_ONLY.search(output):
        yield _WRITES[confinement]
    if _NO_NETWORK.search(output):
        yield "a connection: only $HTTPS_PROXY and servers started in the sandbox can be reached"
    if _REFUSED_CALL.search(output):
        yield "a Unix socket, or a call that needs privileges"
    lines = (match[0] for match in map(_UNREADABLE.match, output.splitlines()) if match)
    for name in dict.fromkeys(name for line in lines for name in _PATH.findall(line)):
        path = folder / name
        rule = rules.get(path) or rule_above(path, rules)
        if rule and rule.kind == "deny":
            yield f"reading {name}, which is denied"
        elif rule and rule.kind == "scratch" and rule.path != path and _exists(path):
            yield f"reading {name}, which is hidden"


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
