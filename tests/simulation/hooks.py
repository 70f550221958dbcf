"""Hooks that answer anything a hook can, on the mock clock, and the promises about them."""

import json
from collections import Counter

import trio
import yaml

from actors.hooks.answers import Ending
from actors.hooks.shell import NotStarted
from events.hooks import HookReturned, HooksFinished, HooksLoaded, HooksWanted
from events.requests import RequestPrepared
from events.tools import ToolStarted
from store.config.hooks import MOMENTS
from store.home import make_private_folder

_ANSWERS = (
    {"hookSpecificOutput": {"permissionDecision": "allow"}},
    {"hookSpecificOutput": {"permissionDecision": "ask"}},
    {"hookSpecificOutput": {"additionalContext": "Mind this."}, "systemMessage": "Noted."},
)
_ENDINGS = (
    *[Ending(0)] * 6,
    *(Ending(0, json.dumps(answer)) for answer in _ANSWERS * 2),
    *(Ending(0, "Plain words."), Ending(0, "{"), Ending(0, '{"continue": false}')),
    *(Ending(2, "", "No."), Ending(2), Ending(1, "", "Oops.")),
)


def write_hooks(home, rng):
    def group(moment, number):
        matcher = rng.choice(["", "Bash|Edit"]) if "Tool" in moment else ""
        return {"matcher": matcher, "hooks": [{"command": f"{moment} {number}", "timeout": 30}]}

    hooks = {
        moment: [group(moment, number) for number in range(rng.choice([0, 1, 1, 2]))]
        for moment in MOMENTS
    }
    make_private_folder(home.root)
    home.settings.write_text(yaml.safe_dump({"hooks": hooks}))


class HookShell:
    def __init__(self, world):
        self.world = world

    async def run(self, command, stdin, timeout_s, confined_by):
        world, rng, moment = self.world, self.world.rng, json.loads(stdin)["hook_event_name"]
        world.hook_starts[command.text] += 1
        asked = world.disk.durable.count(b'"type":"hooks_wanted","moment":"%b"' % moment.encode())
        world.unsynced_runs += asked < world.hook_starts[command.text]
        if rng.random() < 0.03:
            raise NotStarted("It is not there.")
        with trio.move_on_after(timeout_s):
            await trio.sleep(rng.choice([0.01, 0.01, 1, 1, 5, 50]) * rng.random())
            return rng.choice(_ENDINGS)
        return None

    def take_created(self):
        return []

    def close(self):
        pass


def check_hooks(records):
    """Every run ends once. Nothing goes past a hook that blocked, or has not answered."""
    guarded, running, passed, happened = (), {}, set(), Counter()
    for record in records:
        match event := record.event:
            case HooksLoaded():
                guarded = [hook for hook in event.hooks if hook.moment == "PreToolUse"]
            case HooksWanted():
                running[record.seq] = record.agent, event.moment
                happened[f"{event.moment} hooks"] += 1
            case HookReturned() if event.problem and event.run in running:
                is_guard = running[event.run][1] == "PreToolUse"
                assert event.status == 1 or not is_guard or event.verdict == "block"
            case HooksFinished():
                assert running.pop(event.run, None), "a run of hooks ended twice"
                if event.moment == "PreToolUse" and not event.was_stopped:
                    passed |= {event.call} if event.verdict != "block" else set()
                happened[
                    "hooks stopped" if event.was_stopped else f"hooks said {event.verdict}"
                ] += 1
            case ToolStarted() if any(hook.name_for(event.tool) for hook in guarded):
                assert event.call in passed, "a call went past its hook"
            case RequestPrepared(purpose="turn" | "refine"):
                waits = {moment for agent, moment in running.values() if agent == record.agent}
                assert waits <= {"SessionStart"}, "a request went past a hook"
    assert not running, "a run of hooks did not end"
    return happened
