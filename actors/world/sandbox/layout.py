"""What a confined command sees of the file system, whichever sandbox enforces it."""

from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from store.errors import TroupeError

Kind = Literal["scratch", "read", "cache", "write", "protect", "deny"]
"""Where two rules name one path, the later kind wins.

scratch: its content is hidden, and a folder of the session's own takes its place.
cache: a package cache. It can be read, and writes never reach it.
protect: read-only, whatever a rule for a path below it says.
deny: nothing in it can be read, whatever a rule for a path below it says.
"""
_RANKS = {kind: rank for rank, kind in enumerate(get_args(Kind))}


class SandboxError(TroupeError):
    """The command was not run."""


class Rule(NamedTuple):
    """Holds for a path and all below it. With no rule, a path can be read and not written."""

    kind: Kind
    path: Path
    source: Path | None = None
    """What is shown there, if not the path's own content."""


FindRules = Callable[[], Awaitable[dict[Path, Rule]]]
"""Gives a command's arranged rules. A sandbox calls it once, before the command can run."""


def arrange(rules: Iterable[Rule]) -> dict[Path, Rule]:
    """The rules that change anything, by path, each after those of the folders above it."""
    by_path: dict[Path, dict[Kind, Rule]] = {}
    for rule in rules:
        by_path.setdefault(rule.path, {})[rule.kind] = rule
    denied = [path.parts for path, kinds in by_path.items() if "deny" in kinds and path.is_dir()]
    arranged: dict[Path, Rule] = {}
    for path in sorted(by_path, key=lambda path: path.parts):
        kinds, above = by_path[path], rule_above(path, arranged)
        around = above.kind if above else "read"
        rule = kinds[max(kinds, key=_RANKS.__getitem__)]
        if rule.kind == "protect" and around == "scratch" and len(kinds) > 1:
            rule = rule._replace(kind="read")
        is_in_denied = any(path.parts[:-1][: len(parts)] == parts for parts in denied)
        if rule.kind in _MATTERS_BELOW[around] and not is_in_denied:
            arranged[path] = rule
    return arranged


def with_aliases(rules: list[Rule], links: Iterable[Path]) -> dict[Path, Rule]:
    """Arranges the rules. Where a hidden link leads to a shown place, that shows there too."""
    arranged = arrange(rules)
    mirrored = []
    for link in links:
        above = rule_above(link, arranged)
        if above and above.kind == "scratch":
            target = link.resolve()
            mirrored += [
                Rule(rule.kind, link / rule.path.relative_to(target), rule.source or rule.path)
                for rule in rules
                if rule.path.is_relative_to(target)
            ]
    return arrange([*rules, *mirrored]) if mirrored else arranged


_MATTERS_BELOW: dict[Kind, tuple[Kind, ...]] = {
    # What is hidden needs no protecting, and protecting it would show it.
    "scratch": ("scratch", "read", "cache", "write"),
    "read": ("scratch", "cache", "write", "deny"),
    "cache": ("write", "deny"),
    "write": ("scratch", "protect", "deny"),
    "protect": ("deny",),
    "deny": (),
}


def rule_above(path: Path, arranged: dict[Path, Rule]) -> Rule | None:
    return next(filter(None, map(arranged.get, _parents(path))), None)


@lru_cache(maxsize=4096)
def _parents(path: Path) -> tuple[Path, ...]:
    """Every command asks about the same few paths, and pathlib is slow to make and hash one."""
    return tuple(path.parents)


def folders_to_pin(arranged: dict[Path, Rule]) -> dict[Path, set[Path]]:
    """For each writable place, the folders in it that lead to another rule's path.

    If one could be renamed, the next command would find a denied file under a name that no
    pattern matches, or git would find a `.git` of the command's making.
    """
    pins: dict[Path, set[Path]] = {}
    for path in arranged:
        above = rule_above(path, arranged)
        if above and above.kind in ("scratch", "write"):
            between = _parents(path)[: len(path.parts) - len(above.path.parts) - 1]
            pins.setdefault(above.path, set()).update(between)
    return pins
