"""The table of who hears and says each event, for docs/architecture.md."""

import ast
import sys
from collections import defaultdict
from pathlib import Path

from actors.base import Views
from actors.cast import CAST
from events.runtime.routing import Roster
from events.vocabulary import EVENT_TYPES

ROOT = Path(__file__).parents[2]
_NAMES = {kind.__name__: name for name, kind in EVENT_TYPES.items()}
_MADE_BY_METHODS = {
    "finish": ["CommandFinished"],
    "fail": ["CommandFinished"],
    "fail_with_usage": ["CommandFinished"],
    "switch": ["CommandFinished", "SettingChanged"],
    "wanted_at": ["HooksWanted"],
    "changes_to": ["HarnessLoaded"],
}


def _files_of(actor):
    path = Path(sys.modules[actor.__module__].__file__)
    return path.parent.rglob("*.py") if path.stem in ("actor", "runner") else [path]


def _made_in(paths):
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Call):
            called = node.args[0] if getattr(node.func, "id", "") == "map" else node.func
            names = _MADE_BY_METHODS.get(getattr(called, "attr", ""), [getattr(called, "id", "")])
            yield from (_NAMES[name] for name in names if name in _NAMES)


def speakers():
    """For each type of event, those whose code makes one."""
    files = {actor.name: _files_of(actor) for actor in CAST}
    files["bus"] = [
        ROOT / name for name in ("actors/stage.py", "events/runtime/engine.py", "troupe/fork.py")
    ]
    clients = ROOT / "troupe/clients"
    # An attached client only sends messages, of which the gateway makes the events.
    files["a client"] = [path for path in clients.rglob("*.py") if "attach" not in path.parts]
    found = defaultdict(dict)
    for speaker, paths in files.items():
        for name in _made_in(paths):
            found[name][speaker] = None
    return found


def rows():
    roster, said_by = Roster(CAST, Views()), speakers()
    actors = {actor.name for actor in CAST}
    for name, kind in EVENT_TYPES.items():
        hearers = (
            dict.fromkeys(
                each.owner if each.owner in actors else f"*{each.owner}*" for each in handlers
            )
            for handlers in roster.route(0, kind)
        )
        yield [f"`{name}`", *map(", ".join, (said_by[name], *hearers))]
