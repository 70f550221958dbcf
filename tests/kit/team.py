"""Sessions worth exporting, and a team of three homes that made them."""

import json
import shutil

from events.requests import Usage
from tests.kit.server import Call, Fail, Say
from tests.kit.user import User
from troupe.fork import fork_session

CONTENT = ("PROMPT-WORDS", "ERRAND-WORDS", "FILE-WORDS", "NEW-WORDS", "ANSWER-WORDS", "SHELL-WORDS")
MEASURES = ("size_bytes", "input_tokens", "cached_tokens", "output_tokens", "cost_usd")


def say(number, text="", *calls):
    return Say(text, calls=calls, usage=Usage(100 * number, 10 * number, number, 0, number / 8))


async def work(user):
    """One turn of 1,500 + 15 tokens, in five replies and a failure. A sub-agent has 500 + 5."""
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write("a.txt", "FILE-WORDS\n")
    user.server.script(
        Fail(503),
        say(1, "", Call("task", {"agent": "general", "prompt": "ERRAND-WORDS"})),
        say(2, "", Call("read_file", {"file_path": "a.txt"})),
        say(3, "Read."),
        say(
            4,
            "",
            Call("write_file", {"file_path": "b.txt", "content": "NEW-WORDS"}),
            Call("http_request", {"url": f"{user.server.url}/api/tags?q=PROMPT-WORDS"}),
        ),
        say(5, "ANSWER-WORDS"),
    )
    async with user.live() as live:
        await live.say("PROMPT-WORDS")
    return user.session


async def fork_and_go_on(user, parent, turn=0):
    fork = fork_session(parent, user.home, user.folder, turn).session
    user.server.script(say(7, "Forked."))
    async with user.live(resume=True) as live:
        await live.say("more")
    return fork


async def three_homes(root, server):
    """Copies each one's export into `root/tables`, and returns the sum of their audits."""
    audited = dict.fromkeys(("requests", *MEASURES), 0)
    for name in ("ann", "bob", "cy"):
        (root / name).mkdir()
        user = User(root / name, server)
        user.env["LOGNAME"] = name
        parent = await work(user)
        if name != "ann":
            await fork_and_go_on(user, parent)
        if name == "cy":
            shutil.rmtree(parent.folder)
        for _ in range(2):
            user.call("export", "--all", "--format", "parquet", "-o", "tables")
            shutil.copytree(user.folder / "tables", root / "tables", dirs_exist_ok=True)
        lines = map(json.loads, user.call("audit", "--all", "--json").out.splitlines())
        total = next(line for line in lines if line["type"] == "total")
        audited = {key: audited[key] + total[key] for key in audited}
    return tuple(audited.values())
