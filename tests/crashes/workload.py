"""What the model does while it is being killed. Each word and command is unique, so traceable."""

import itertools
import random
import re
from dataclasses import replace

from tests.kit.server import Call, Fail, Say

PROMPT = re.compile(r"ask\d+x")
SAID = re.compile(r"said\d+x")
CUT = re.compile(r"cut\d+x")
"""From a stream that breaks. A retry replaces it in the conversation, but not in the log."""
FILLER = "a line that no edit touches\n" * 10_000
FILE = "edited.txt"


def file_text(version):
    return f"version {version}.\n{FILLER}"


class Workload:
    def __init__(self, seed, folder):
        self.is_over = False
        self._random = random.Random(seed)
        self._numbers = itertools.count(1)
        self._file = folder / FILE
        self._file.write_text(file_text(0))
        self.versions = [0]

    def respond(self, request):
        if self.is_over:
            return "Done."
        is_main = any(tool["function"]["name"] == "task" for tool in request.json["tools"])
        weights = {
            self._answer: 3 if is_main else 5,
            self._command: 3,
            self._edit: 3,
            self._search: 1,
            self._delegate: 3 * is_main,
            self._fail: 1,
            self._cut: 1,
        }
        step = self._random.choices(list(weights), list(weights.values()))[0]()
        if isinstance(step, Say) and not is_main:  # Only the main agent's words must come back.
            return replace(step, text=step.text.replace("said", "aside"))
        return step

    def _say(self, stem, words, **options):
        text = "".join(f"{stem}{next(self._numbers)}x " for _ in range(words))
        return Say(text, chunk_chars=24, delay_s=0.02, **options)

    def _answer(self):
        return self._say("said", 20)

    def _fail(self):
        return Fail(503)

    def _cut(self):
        return self._say("cut", 8, cut_after_chars=36)

    def _command(self):
        """A slow one outlasts the check for orphans, unless it is ended with troupe."""
        sleep_s = self._random.choice((0.05, 0.1, 0.2, 60))
        name = next(self._numbers)
        command = f"echo {name} >> ran; sleep {sleep_s} & echo $$ $! >> pids; wait"
        return self._say("said", 2, calls=[Call("bash_exec", {"command": command})])

    def _search(self):
        return Say(calls=[Call("search_local", {"query": "version", "context": 1})])

    def _delegate(self):
        task = Call("task", {"prompt": "Do a part.", "agent": "general"})
        return self._say("said", 2, calls=[task] * self._random.randint(1, 3))

    def _edit(self):
        self.versions.append(next(self._numbers))
        old = self._file.read_text().partition("\n")[0]
        change = {"old_string": old, "new_string": f"version {self.versions[-1]}."}
        if self._random.random() < 0.5:  # The file must never be found between the two.
            halves = {**change, "new_string": "halfway"}, {**change, "old_string": "halfway"}
            change = {"edits": halves}
        calls = [
            Call("read_file", {"file_path": FILE, "limit": 1}),
            Call("edit_file", {"file_path": FILE, **change}),
        ]
        return Say(calls=calls, chunk_chars=200)
