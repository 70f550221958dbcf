"""Reads a permission rule as a person writes it, and refuses one that could never match."""

import os
import re
import shlex
from pathlib import Path

from events.regex import regex

_FORMS = (
    "A rule is one of: run COMMAND [*], sandboxed run COMMAND [*], unconfined COMMAND, edit .,"
    " edit FILE, read FILE, fetch HOST, send HOST, connect HOST, use TOOL"
)
_VERB_OF_TOOL = {
    "bash_exec": "run",
    **dict.fromkeys(("edit_file", "write_file"), "edit"),
    **dict.fromkeys(("read_file", "list_files", "search_local"), "read"),
    **dict.fromkeys(("http_request", "web_scraper"), "fetch"),
}
_QUOTED = regex(r"""'[^']*'|"[^"]*"|\\.""")


def parse_rule(text: str, folder: Path) -> str:
    """The rule, spelt as `permissions` looks it up. Raises `ValueError` with the reason."""
    match text.strip().split(maxsplit=1):
        case ["run", command]:
            return f"run {_command(command)}"
        case ["sandboxed", rest] if rest.split()[0] == "run":
            return f"sandboxed {parse_rule(rest, folder)}"
        case ["unconfined", command]:
            return f"unconfined {command}"
        case ["edit" | "read" as verb, path]:
            return f"{verb} {_path(verb, path, folder)}"
        case ["fetch" | "send" | "connect" as verb, host]:
            if re.search(r"[/*\s]|^[^:]*:\d+$", host):
                raise ValueError(f"Name one host alone, as in `{verb} example.com`")
            return f"{verb} {host.lower()}"
        case ["use", tool] if tool in _VERB_OF_TOOL:
            raise ValueError(f"{tool} is covered by `{_VERB_OF_TOOL[tool]}` rules. {_FORMS}")
        case ["use", tool] if not re.search(r"[*\s]", tool):
            return f"use {tool}"
    raise ValueError(_FORMS)


def _command(command: str) -> str:
    fixed = command.removesuffix(" *")
    words, bare = shlex.split(fixed), _QUOTED.sub("", fixed)
    if "*" in bare or not words:
        raise ValueError("`*` may only be the last word, after a program: `run pytest *`")
    if re.search(r"[;&|<>$`()]", bare):
        raise ValueError("A rule covers one plain command. Give a rule for each part")
    return shlex.join(words) + command[len(fixed) :]


def _path(verb: str, written: str, folder: Path) -> str:
    path = Path(os.path.realpath(folder / os.path.expanduser(written)))  # noqa: PTH111
    if verb == "edit" and path == folder:
        return "."
    if "*" in written:
        raise ValueError("A rule names one path, without `*`. `edit .` covers the whole folder")
    is_guarded = not {".git", ".troupe", ".mcp.json"}.isdisjoint(path.parts)
    if verb == "edit" and path.is_relative_to(folder) and not is_guarded:
        raise ValueError("Inside the folder, edits are allowed all together, by `edit .`")
    return str(path)
