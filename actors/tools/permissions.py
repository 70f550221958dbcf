"""Whether a call may run: a pure judgement of its plan, the mode and the "always" rules.

A rule is a verb and what it covers: `run git log *`, `edit .`, `read /etc/hosts`,
`fetch example.com`, `use web_search`.
"""

import shlex
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import Literal

from events.settings import Permission
from events.tools import Plan

Verdict = Literal["allow", "ask", "deny"]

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
    if mode == "workspace-write" and plan.access == "write" and plan.inside:
        return "allow"
    return "allow" if rules_to_add(plan, tool, rules) == [] else "ask"


def rules_to_add(plan: Plan, tool: str, rules: Collection[str]) -> list[str] | None:
    """What "always" would add so that the call is covered. None if no rule can cover it."""
    if plan.access == "command":
        if not plan.commands:
            return None
        uncovered = (words for words in plan.commands if not _covers_command(rules, words))
        return list(dict.fromkeys(map(_command_rule, uncovered)))
    if plan.private:
        return None
    rule = _rule(plan, tool)
    return [] if rule in rules else [rule]


def _rule(plan: Plan, tool: str) -> str:
    if plan.access == "write":
        return "edit ." if plan.inside else f"edit {plan.path}"
    if plan.access == "read":
        return f"read {plan.path}"
    if plan.host:
        return f"{'fetch' if plan.harmless else 'send'} {plan.host}"
    return f"use {tool}"


def _command_rule(words: Sequence[str]) -> str:
    program = "" if _reaches_further(words) else PurePosixPath(words[0]).name
    if program in _FILTERS.split():
        return f"run {shlex.quote(words[0])} *"
    for place, word in enumerate(words[1:3], 1):
        if word in _SUBCOMMANDS.get((program, *words[1:place]), "").split():
            return f"run {shlex.join(words[: place + 1])} *"
    return f"run {shlex.join(words)}"


def _covers_command(rules: Collection[str], words: Sequence[str]) -> bool:
    covering = (f"run {shlex.join(words[:count])} *" for count in range(1, len(words) + 1))
    is_exact = f"run {shlex.join(words)}" in rules
    return is_exact or (not _reaches_further(words) and any(rule in rules for rule in covering))


def _reaches_further(words: Sequence[str]) -> bool:
    return any(word.startswith(_FURTHER_FLAGS) for word in words)
