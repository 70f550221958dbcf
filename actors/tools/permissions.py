"""Whether a call may run: a pure judgement of its plan, the mode and the "always" rules.

A rule is a verb and what it covers: `run git log *`, `edit .`, `read /etc/hosts`,
`fetch example.com`, `use web_search`, `unconfined docker ps`. One that is granted for a
command in the sandbox holds only there: `sandboxed run git commit *`.
"""

import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import Literal

from events.settings import Permission
from events.tools import Plan

Verdict = Literal["allow", "ask", "deny"]

_SANDBOXED = "sandboxed "

# Only these get a rule for any arguments, as others may run or destroy whatever they are given.
_FILTERS = "cut diff du echo file grep head jq ls mypy pytest ruff stat tail tr tsc wc which"
_PYTHON_CHECKS = "mypy pytest ruff"
_SUBCOMMANDS = {
    ("git",): "add blame commit diff log show status",
    ("cargo",): "build check clippy fmt test",
    ("go",): "build fmt test vet",
    ("npm",): "ci test",
    ("python", "-m"): _PYTHON_CHECKS,
    ("python3", "-m"): _PYTHON_CHECKS,
    ("uv", "run"): _PYTHON_CHECKS,
}
_FURTHER_FLAGS = (
    *("--out", "--up", "--exec", "--receive", "--config", "-exec", "-toolexec"),
    *("--basetemp", "--junit", "--log-file", "--cache-dir"),
)
"""They name a file to write or a program to run, so `*` does not cover them."""


def judge(plan: Plan, tool: str, mode: Permission, rules: Collection[str]) -> Verdict:
    only_looks = plan.access == "read" or plan.harmless
    if mode == "full-access" or plan.access == "own" or (only_looks and plan.inside):
        return "allow"
    if mode == "read-only" and not only_looks:
        return "deny"
    if mode in ("workspace-write", "sandbox") and plan.access == "write" and plan.inside:
        return "allow"
    if mode == "sandbox" and plan.confinement == "folder":
        return "allow"
    return "allow" if rules_to_add(plan, tool, rules) == [] else "ask"


def rules_to_add(plan: Plan, tool: str, rules: Collection[str]) -> list[str] | None:
    """What "always" would add so that the call is covered. None if no rule can cover it."""
    if plan.access == "command" and not plan.leaves_sandbox:
        missing = dict.fromkeys(_missing_for_commands(plan, _holding_for(plan, rules)))
        prefix = _SANDBOXED if plan.confinement else ""
        return [prefix + rule for rule in missing] if plan.commands else None
    if plan.private:
        return None
    rule = _rule(plan, tool)
    return [] if rule in rules else [rule]


def _holding_for(plan: Plan, rules: Collection[str]) -> Collection[str]:
    return {rule.removeprefix(_SANDBOXED) for rule in rules} if plan.confinement else rules


def _rule(plan: Plan, tool: str) -> str:
    if plan.leaves_sandbox:
        return f"unconfined {plan.subject}"
    if plan.access == "write":
        return "edit ." if plan.inside else f"edit {plan.path}"
    if plan.access == "read":
        return f"read {plan.path}"
    if plan.host:
        return f"{'fetch' if plan.harmless else 'send'} {plan.host}"
    return f"use {tool}"


def why_not_covered(plan: Plan, rules: Collection[str]) -> str:
    """For a command that a rule seems to cover, a sentence on why it asks all the same."""
    rules = _holding_for(plan, rules)
    for words, reads in _parts(plan):
        if _exact_rule(words) in rules or not (rule := _wildcard_rule(words, rules)):
            continue
        if flag := _further_flag(words, plan):
            return f"`{rule}` leaves out {flag}, which may write a file or run a program."
        if unread := [path for path in reads if f"read {path}" not in rules]:
            return f"`{rule}` does not cover reading {unread[0]}, outside the folder."
    uncovered = [words for words in plan.commands if not _is_covered(words, plan, rules)]
    in_sandbox = {rule.removeprefix(_SANDBOXED) for rule in rules}
    if uncovered and all(_is_covered(words, plan, in_sandbox) for words in uncovered):
        return "Its rule holds only in the sandbox, and here it would run with your rights."
    if 0 < len(uncovered) < len(plan.commands):
        return f"No rule covers `{shlex.join(uncovered[0])}`."
    return ""


def _parts(plan: Plan) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    return zip_longest(plan.commands, plan.reads, fillvalue=())


def _missing_for_commands(plan: Plan, rules: Collection[str]) -> Iterator[str]:
    """A `*` stands for arguments that nobody has seen, so a path outside needs its own rule."""
    for words, reads in _parts(plan):
        is_exact = _exact_rule(words) in rules
        if not _is_covered(words, plan, rules):
            yield (rule := _command_rule(words, plan))
            is_exact = rule == _exact_rule(words)
        if not is_exact:
            yield from (f"read {path}" for path in reads if f"read {path}" not in rules)


def _command_rule(words: Sequence[str], plan: Plan) -> str:
    program = "" if _further_flag(words, plan) else PurePosixPath(words[0]).name
    if program in _FILTERS.split():
        return f"run {shlex.quote(words[0])} *"
    for place, word in enumerate(words[1:3], 1):
        if word in _SUBCOMMANDS.get((program, *words[1:place]), "").split():
            return f"run {shlex.join(words[: place + 1])} *"
    return _exact_rule(words)


def _is_covered(words: Sequence[str], plan: Plan, rules: Collection[str]) -> bool:
    by_wildcard = bool(_wildcard_rule(words, rules)) and not _further_flag(words, plan)
    return by_wildcard or _exact_rule(words) in rules


def _exact_rule(words: Sequence[str]) -> str:
    return f"run {shlex.join(words)}"


def _wildcard_rule(words: Sequence[str], rules: Collection[str]) -> str:
    covering = (f"run {shlex.join(words[:count])} *" for count in range(1, len(words) + 1))
    return next((rule for rule in covering if rule in rules), "")


def _further_flag(words: Sequence[str], plan: Plan) -> str:
    further = (word for word in words if word.startswith(_FURTHER_FLAGS))
    return next((word for word in further if word not in plan.plain_flags), "")
