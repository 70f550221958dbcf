"""The JSON object that a hook reads on stdin. Every function here blocks."""

from typing import Any

import msgspec

from actors.base import Host, Views
from events.content import Content, repair
from events.hooks import Hook, HooksWanted
from events.mentions import find_mentions
from store.memory.folder import Memory

_COMMON_MODES = {
    "read-only": "plan",
    "ask": "default",
    "workspace-write": "acceptEdits",
    "sandbox": "acceptEdits",
    "full-access": "bypassPermissions",
}
_COMMON_ARGUMENTS = {
    "query": "pattern",
    "background": "run_in_background",
    "agent": "subagent_type",
    "name": "skill",
}


def of_session(host: Host, views: Views) -> dict[str, Any]:
    """It reads the views, so unlike the rest it must not run in a thread."""
    mode = views.settings.permission
    fields = {
        "session_id": host.session.id,
        "transcript_path": repair(str(host.session.log)),
        "cwd": repair(str(host.folder)),
        "permission_mode": "plan" if views.only_looks else _COMMON_MODES[mode],
        "troupe_permission": mode,
    }
    return fields | ({"agent_id": str(views.agent)} if views.agent else {})


def payload(common: dict[str, Any], wanted: HooksWanted, hook: Hook, host: Host) -> bytes:
    fields = common | {"hook_event_name": wanted.moment} | _of_moment(wanted, hook, host)
    return msgspec.json.encode(fields) + b"\n"


def _of_moment(wanted: HooksWanted, hook: Hook, host: Host) -> dict[str, Any]:
    given, result = (
        host.session.blobs.get_text(each or Content()) for each in (wanted.input, wanted.output)
    )
    match wanted.moment:
        case "SessionStart":
            return {"source": wanted.subject}
        case "SessionEnd":
            return {"reason": wanted.subject}
        case "UserPromptSubmit":
            return {"prompt": _with_pastes(given, Memory(host.project))}
        case "PreCompact":
            return {"trigger": wanted.subject, "custom_instructions": given}
        case "Stop" | "SubagentStop":
            kind = {"agent_type": wanted.subject} if wanted.subject else {}
            return {"stop_hook_active": wanted.is_repeat, "last_assistant_message": result, **kind}
    name, arguments = hook.name_for(wanted.subject), msgspec.json.decode(given.strip() or "{}")
    if name != wanted.subject and name != "WebSearch" and isinstance(arguments, dict):
        arguments |= {b: arguments[a] for a, b in _COMMON_ARGUMENTS.items() if a in arguments}
    if wanted.subject == "edit_file" and isinstance(arguments, dict) and arguments.get("edits"):
        # A hook that checks only `new_string` must not miss the text of a list of edits.
        for key in ("old_string", "new_string"):
            texts = (each.get(key) for each in (arguments, *arguments["edits"]))
            arguments[key] = "\n".join(filter(None, texts))
    fields = {"tool_name": name, "tool_input": arguments, "tool_use_id": wanted.call}
    if wanted.moment == "PostToolUse":
        streams = {"stdout": result, "stderr": ""} if name == "Bash" else {}
        fields["tool_response"] = {"output": result, "success": not wanted.has_failed, **streams}
    return fields


def _with_pastes(prompt: str, memory: Memory) -> str:
    """A hook that checks prompts must see what was pasted, and not only its id."""
    for key in {each.readings[0].name for each in find_mentions(prompt) if each.kind == "paste"}:
        if (text := memory.get_text(key)) is not None:
            prompt = prompt.replace(f"@{key}", text)
    return prompt
