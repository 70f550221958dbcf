"""Asking the user about a call, and keeping the rules that "always" adds."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import trio

from actors.tools.permissions import rules_to_add, why_not_covered
from events.base import Event
from events.permissions import RuleRemoved, RulesAdded, RulesLoaded
from events.questions import Choice, QuestionAnswered, QuestionAsked
from events.runtime.bus import Port
from events.session import NoticeRaised
from events.tools import Plan
from store.config.trust import PERMISSIONS
from store.config.yamlfile import YamlError, read_yaml, update_yaml
from store.errors import TroupeError

YES, NO = Choice("y", "(y)es, once"), Choice("n", "(n)o", follow_up="reason (optional)")
_FOR_SESSION = Choice("s", "for this (s)ession")
RULE_KEYS = (_FOR_SESSION.key, "a")


def choices_offering(rules: Sequence[str] | None) -> tuple[Choice, ...]:
    if not rules:
        return YES, NO
    always = Choice("a", f"(a)lways for this folder: {', '.join(map(_in_words, rules))}")
    return YES, _FOR_SESSION, always, NO


def rules_granted(answer: QuestionAnswered, rules: Sequence[str] | None) -> RulesAdded | None:
    """What the answer adds of the rules that `choices_offering` offered."""
    if not rules or answer.key not in RULE_KEYS:
        return None
    return RulesAdded(tuple(rules), for_session=answer.key == _FOR_SESSION.key)


def question_about(call: str, tool: str, plan: Plan, in_force: Collection[str]) -> QuestionAsked:
    choices = choices_offering(rules_to_add(plan, tool, in_force))
    if plan.access == "command":
        title = " ".join(filter(None, (_ask(plan), plan.caveat, why_not_covered(plan, in_force))))
        return QuestionAsked(call, title, choices, NO.key, plan.subject, "bash")
    where = f" ({plan.path})" if plan.path not in ("", plan.subject) and not plan.inside else ""
    where += " (a private address)" if plan.private else ""
    title = f"Allow {tool}: {plan.subject}{where}?"
    return QuestionAsked(
        call, title, choices, NO.key, plan.diff or plan.detail, "diff" if plan.diff else "text"
    )


def _ask(plan: Plan) -> str:
    if plan.leaves_sandbox:
        return f"Run this command outside the sandbox? The model's reason: {plan.detail}"
    if plan.confinement == "git":
        return "Run this command? It stays in the sandbox, but may write git's data."
    return "Run this command?"


def _in_words(rule: str) -> str:
    if rule.startswith("unconfined "):
        return "exactly this command, unconfined"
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


async def save_rules(change: RulesAdded | RuleRemoved, project: Path, port: Port) -> None:
    def changed(rules: object) -> list[object]:
        if not isinstance(rules, list | None):
            raise YamlError(project / PERMISSIONS, "`always` must be a list of rules")
        saved = rules or []
        if isinstance(change, RuleRemoved):
            return [rule for rule in saved if rule != change.rule]
        return [*saved, *(rule for rule in change.rules if rule not in saved)]

    try:
        await trio.to_thread.run_sync(update_yaml, project / PERMISSIONS, "always", changed)
    except (TroupeError, OSError) as error:
        state = "is gone" if isinstance(change, RuleRemoved) else "holds"
        port.post(NoticeRaised(f"The rule {state} for now, but was not saved: {error}", "warning"))
