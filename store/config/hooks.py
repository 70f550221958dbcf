"""Reads `hooks` from a settings file, in the form that Claude Code and Codex share."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, get_args

import msgspec

from events.hooks import Moment
from store.errors import explain_invalid

MOST_HOOKS = 100
"""The most hooks that one settings file may hold."""
TIMEOUT_S = 60.0
MOMENTS: tuple[Moment, ...] = get_args(Moment)
_NOT_IN_TROUPE = ("PostToolUseFailure", "SubagentStart", "PostCompact", "StopFailure")
"""Other agents have these, so they are not taken for misspellings."""
_GROUP = "each entry must be `{matcher: ..., hooks: [{type: command, command: ...}]}`"

Skip = Callable[[str, bool], None]
"""Hears why something is left out, and whether that may have been a `PreToolUse` hook."""


class WrittenHook(msgspec.Struct, frozen=True):
    moment: Moment
    matcher: str
    command: str
    timeout_s: float


class _Group(msgspec.Struct, forbid_unknown_fields=True):
    hooks: list[Any]
    matcher: str | None = None
    description: str = ""


class _Entry(msgspec.Struct):
    """Keys that other agents add are ignored."""

    command: str
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = TIMEOUT_S


def parse_hooks(written: object, skip: Skip) -> list[WrittenHook]:
    if not isinstance(written, dict):
        skip("`hooks` must map each event to a list", "pretooluse" in str(written).lower())
        return []
    hooks: list[WrittenHook] = []
    for name, groups in written.items():
        if name not in MOMENTS:
            meant = _meant(str(name))
            advice = f"did you mean `{meant}`?" if meant else f"it has {', '.join(MOMENTS)}"
            is_guard = meant == "PreToolUse" or "PreToolUse" in str(groups)
            skip(f"troupe has no hook event `{name}`; {advice}", is_guard)
            continue
        for group in groups if isinstance(groups, list) else filter(None, [groups]):
            try:
                found = list(_hooks_of(name, group))
                if len(hooks) + len(found) > MOST_HOOKS:
                    raise ValueError(f"the file is past the limit of {MOST_HOOKS} hooks")
                hooks += found
            except ValueError as error:
                skip(f"under `{name}`, {error}", name == "PreToolUse")
    return hooks


def _meant(name: str) -> str:
    by_lower = {moment.lower(): moment for moment in MOMENTS}
    close = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.75)
    return by_lower[close[0]] if close and name not in _NOT_IN_TROUPE else ""


def _hooks_of(moment: Moment, written: object) -> Iterator[WrittenHook]:
    try:
        group = msgspec.convert(written, _Group)
    except msgspec.ValidationError as error:
        raise ValueError(f"{_GROUP} ({explain_invalid(error)})") from None
    matcher = (group.matcher or "").strip()
    try:
        re.compile("" if matcher == "*" else matcher)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"the matcher `{matcher}` is no regular expression: {error}") from None
    for each in group.hooks:
        if isinstance(each, dict) and (kind := each.get("type", "command")) != "command":
            raise ValueError(f"a hook has the type `{kind}`, and troupe only runs `command`")
        try:
            entry = msgspec.convert(each, _Entry, strict=False)
        except msgspec.ValidationError as error:
            needs = "a `command` as text, and any `timeout` in seconds"
            raise ValueError(f"a hook needs {needs} ({explain_invalid(error)})") from None
        if not entry.command.strip() or "\0" in entry.command:
            raise ValueError("a hook's command is empty or holds a NUL character")
        yield WrittenHook(moment, matcher, entry.command.strip(), entry.timeout)
