"""The flags that set a run's terms, checked before a session is made."""

import math
import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from events.content import repair
from events.runs import Terms
from events.units import parse_duration_s, parse_size
from store.errors import UsageError
from troupe.commands.common import working_folder

ValueT = TypeVar("ValueT")


def terms_of(arguments: Namespace, *, is_script: bool) -> Terms:
    wants_result = arguments.output_format == "json"
    if wants_result and arguments.json:
        raise UsageError("Choose --json for every event, or --output-format json for one result.")
    if (wants_result or arguments.output_schema is not None) and not is_script:
        flag = "--output-format json" if wants_result else "--output-schema"
        raise UsageError(f'{flag} needs a prompt: add -p "TEXT", or pipe one in.')
    if arguments.output_schema is not None and (arguments.prompt or "").split()[:1] == ["/review"]:
        raise UsageError("--output-schema does not apply to /review. Ask for a review in words.")
    return Terms(
        is_script,
        _parsed("--max-cost", arguments.max_cost, _cost_usd),
        _parsed("--max-time", arguments.max_time, _time_s),
        _parsed("--max-rounds", arguments.max_rounds, parse_size),
        tuple(map(_rule, arguments.allow or ())),
        "" if arguments.output_schema is None else _schema(arguments.output_schema),
    )


def _parsed(flag: str, text: str | None, parse: Callable[[str], ValueT]) -> ValueT | None:
    try:
        return None if text is None else parse(text.strip())
    except ValueError as error:
        raise UsageError(f"{flag} must be {error}, not {text!r}.") from None


def _cost_usd(text: str) -> float:
    try:
        if 0 < (cost_usd := float(text.removeprefix("$"))) < math.inf:
            return cost_usd
    except ValueError:
        pass
    raise ValueError("US dollars above 0, such as 0.50")


def _time_s(text: str) -> float:
    if not (time_s := parse_duration_s(text)):
        raise ValueError("a duration above 0")
    return time_s


def _rule(text: str) -> str:
    from actors.tools.written_rules import parse_rule

    try:
        return repair(parse_rule(text, working_folder()))
    except ValueError as error:
        raise UsageError(f"--allow {text!r} cannot match anything. {error}.") from None


def _schema(name: str) -> str:
    from actors.validator.schema import read_schema

    return read_schema(working_folder() / Path(os.path.expanduser(name)))  # noqa: PTH111
