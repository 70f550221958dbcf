"""Asking the user about a call, and keeping the rules that "always" adds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import trio

from events.base import Event
from events.permissions import RulesAdded, RulesLoaded
from events.questions import Choice, QuestionAnswered, QuestionAsked
from events.runtime.bus import Port
from events.session import NoticeRaised
from events.tools import Plan
from store.config.trust import PERMISSIONS
from store.config.yamlfile import YamlError, read_yaml, update_yaml
from store.errors import TroupeError

YES, NO = Choice("y", "(y)es, once"), Choice("n", "(n)o", follow_up="reason (optional)")


def question_about(call: str, tool: str, plan: Plan, rules: Sequence[str] | None) -> QuestionAsked:
    always = (
        [Choice("a", f"(a)lways for this folder: {', '.join(map(_in_words, rules))}")]
        if rules
        else []
    )
    choices = (YES, *always, NO)
    if plan.access == "command":
        return QuestionAsked(call, "Run this command?", choices, NO.key, plan.subject, "bash")
    where = f" ({plan.path})" if plan.path not in ("", plan.subject) and not plan.inside else ""
    where += " (a private address)" if plan.private else ""
    title = f"Allow {tool}: {plan.subject}{where}?"
    return QuestionAsked(
        call, title, choices, NO.key, plan.diff or plan.detail, "diff" if plan.diff else "text"
    )


def _in_words(rule: str) -> str:
    return "edit any file in it" if rule == "edit ." else rule


def refusal_reason(answer: QuestionAnswered) -> str:
    if answer.unattended:
        return "it needs approval, and there is no terminal to ask at (see --permission)."
    return f'the user said no: "{answer.text}".' if answer.text else "the user said no."


def load_rules(project: Path) -> Iterator[Event]:
    """Always logged, so that rules in a log from elsewhere never hold here."""
    try:
        document = read_yaml(project / PERMISSIONS)
        rules = document.values.get("always") or []
        if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
            raise document.error("always", "`always` must be a list of rules")
    except YamlError as error:
        rules = []
        yield NoticeRaised(f"{error}. The file was skipped.", "warning")
    yield RulesLoaded(tuple(rules))


async def save_rules(added: RulesAdded, project: Path, port: Port) -> None:
    def with_added(rules: object) -> list[object]:
        if not isinstance(rules, list | None):
            raise YamlError(project / PERMISSIONS, "`always` must be a list of rules")
        return [*(rules or ()), *(rule for rule in added.rules if rule not in (rules or ()))]

    try:
        await trio.to_thread.run_sync(update_yaml, project / PERMISSIONS, "always", with_added)
    except (TroupeError, OSError) as error:
        port.post(NoticeRaised(f"The rule holds for now, but was not saved: {error}", "warning"))
