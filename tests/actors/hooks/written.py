"""Short ways to give a test's user hooks, and to read what they got."""

import json
import shlex

import yaml

from events.session import NoticeRaised
from store.config.trust import load_repository, save_trust

RECORD = "cat >> ../seen.jsonl"


def on(command, matcher="", **entry):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **entry}]}


def says(**answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def decides(decision, **more):
    return says(hookSpecificOutput={"permissionDecision": decision, **more})


def _text(groups):
    listed = {name: each if isinstance(each, list) else [each] for name, each in groups.items()}
    return yaml.safe_dump({"hooks": listed})


def set_hooks(user, **groups):
    user.write_home(user.home.settings.name, _text(groups))


def set_repository_hooks(user, *, trusted, **groups):
    user.write(".troupe/settings.yaml", _text(groups))
    if trusted:
        save_trust(user.home.project(user.folder), load_repository(user.home, user.folder).digest)


def seen(user):
    path = user.folder.parent / "seen.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def notices(user):
    return "\n".join(notice.text for notice in user.events(NoticeRaised))
