"""The script of the manual's CI example, run as it is printed."""

import json
import re
import subprocess
from pathlib import Path

from tests.kit.sandbox import needs_sandbox
from tests.kit.server import Call, Say
from tests.kit.user import ROOT, TIMEOUT_S, TROUPE

TEST = """import unittest
from calc import add

class Test(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 2), 4)
"""


@needs_sandbox
def test_the_script_fixes_a_test_and_keeps_the_patch_and_the_bundle(user, server, tmp_path):
    page = (ROOT / "docs/scripts.md").read_text().partition("### The script")[2]
    script, out = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1], tmp_path / "artifact"
    user.write("calc.py", "def add(a, b):\n    return a - b\n")
    user.write("test_calc.py", TEST)
    user.write(".gitignore", "__pycache__\n")
    user.env["TROUPE_MODEL"] = "anthropic/claude-sonnet-4-5"
    user.env["PATH"] = f"{Path(TROUPE).parent}:{user.env['PATH']}"
    user.env["PYTHONDONTWRITEBYTECODE"] = "1"
    command = "sed -i 's/ - / + /' calc.py && python3 -m unittest"
    server.script(Say(calls=[Call("bash_exec", {"command": command})]), "It subtracted.")
    subprocess.run(
        ["sh", "-c", script, "sh", out],
        env=user.env,
        cwd=user.folder,
        check=True,
        timeout=TIMEOUT_S,
    )
    assert b"0 != 4" in server.requests[0].body and b"\\nOK" in server.requests[1].body
    result = json.loads((out / "result.json").read_text())
    assert (result["status"], result["files_changed"], result["denied"]) == ("ok", ["calc.py"], [])
    assert "+    return a + b" in (out / "fix.patch").read_text()
    user.run("replay", "--check", out / "session.troupe")
