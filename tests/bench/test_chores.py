import subprocess
import sys

import pytest

from bench.chores.chore import load
from tests.kit.server import Call, Fail, Say
from tests.kit.user import ROOT

CHORES = load()
# For the chores whose `changes` leave the text open. None deletes the file.
SOLUTIONS = {
    "options.py": 'DEBUG = False\nLANGUAGE = "en"\nPAGE_SIZE = 25\n',
    "shapes.py": "def area(w, h): return w * h",
    "maths.py": "def double(n): return 2 * n",
    "owner.json": '{"age": 36, "name": "Ada"}',
    "draft.md": None,
    "sums.py": "def add(a, b): return a + b",
    "words.py": "def shout(text): return text.upper()",
}


@pytest.mark.parametrize("name", CHORES)
def test_no_chore_is_done_by_doing_nothing_or_by_repeating_it(name, tmp_path):
    chore = CHORES[name]
    chore.lay_out(tmp_path)
    assert chore.fault(tmp_path, f"Done. {' '.join(chore.prompts)}", calls=0)


@pytest.mark.parametrize("name", [name for name, chore in CHORES.items() if chore.changes])
def test_a_right_change_passes_unless_another_file_changed_too(name, tmp_path):
    chore = CHORES[name]
    chore.lay_out(tmp_path)
    for file, wanted in chore.changes.items():
        text = wanted or SOLUTIONS[file]
        (tmp_path / file).write_text(text) if text else (tmp_path / file).unlink()
    assert chore.fault(tmp_path, "", calls=1) == ""
    (tmp_path / "stray.txt").touch()
    assert chore.fault(tmp_path, "", calls=1) == "stray.txt was to be left alone"


def test_no_two_chores_share_a_file_name():
    names = [name for chore in CHORES.values() for name in {*chore.files, *chore.changes}]
    assert len(names) == len(set(names))


def run_chores(user, *names):
    options = ["--model", "compat/test-model", "--permission", "workspace-write"]
    command = [sys.executable, "-m", "bench.chores", *names, *options]
    return subprocess.run(command, cwd=ROOT, env=user.env, capture_output=True, text=True)


def test_a_scripted_model_is_scored(user, server):
    server.script(
        Say(
            calls=[
                Call(
                    "write_file",
                    {"file_path": "maths.py", "content": "def double(n): return n + 2"},
                )
            ]
        ),
        "Written.",
        "Tokyo.",
        "It is size().",
    )
    user.expects_damage = True  # The session was in a home of its own, which is gone.
    _, *rows, total = run_chores(user, "chat", "create-function").stdout.splitlines()
    assert [row.split(maxsplit=5)[5] for row in rows] == [
        "FAILED: the check failed: AssertionError",
        "ok",
        r"FAILED: the answer lacks \blen\b",
    ]
    assert total.split()[1] == "1" and total.endswith("1 of 3, by compat/test-model")
    assert len(user.sent()) == 1  # No chore sees an earlier one.


def test_a_refused_key_gives_no_score(user, server):
    server.script(Fail(401, "bad key"))
    user.expects_damage = True
    done = run_chores(user, "chat")
    assert done.returncode == 1 and "bad key" in done.stderr and " of " not in done.stdout
