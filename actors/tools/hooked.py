"""What hooks are told of a call, and how far their answer may change its permission."""

from typing import Any

import msgspec
from msgspec.structs import replace

from actors.base import Views
from actors.tools.approval import NO, YES
from actors.tools.arguments import OpenArguments
from actors.tools.base import Arguments
from actors.tools.permissions import Verdict
from events.hooks import HooksFinished
from events.questions import QuestionAsked
from events.text import one_line
from events.tools import Plan

_REASON_COLUMNS = 300


def arguments_as_read(arguments: Arguments, plan: Plan) -> str:
    """As JSON. A hook must judge what the tool will do, whatever the model called an argument."""
    if isinstance(arguments, OpenArguments):
        return arguments.json
    read: dict[str, Any] = msgspec.to_builtins(arguments)
    if plan.path and "file_path" in read:
        read["file_path"] = plan.path
    return msgspec.json.encode(read).decode()


def with_hooks(verdict: Verdict, hooks: HooksFinished, plan: Plan, views: Views) -> Verdict:
    if verdict == "allow" and hooks.verdict == "ask":
        return "ask"
    if verdict == "ask" and hooks.verdict == "allow" and _may_be_waived(plan, views):
        return "allow"
    return verdict


def _may_be_waived(plan: Plan, views: Views) -> bool:
    """Whether the question guards nothing that a hook's `allow` must leave in force."""
    mode = views.settings.permission
    if views.only_looks or mode == "read-only" or plan.private:
        return False
    if mode == "sandbox":
        return plan.access == "outside"
    # A command is only split into its parts if it is not seen to reach a denied file.
    return plan.access != "command" or bool(plan.commands) or not views.settings.deny


def asked_by_hook(question: QuestionAsked, hooks: HooksFinished) -> QuestionAsked:
    """It offers no rule, since the hook would ask again all the same."""
    reason = f": {one_line(hooks.reason, _REASON_COLUMNS)}" if hooks.reason else "."
    return replace(
        question, title=f"{question.title} The {hooks.by} asks{reason}", choices=(YES, NO)
    )
