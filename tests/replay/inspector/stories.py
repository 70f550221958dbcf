"""Recorded sessions that the browser tests share, as one costs more to record than to read."""

from contextlib import contextmanager

from events.requests import Usage
from tests.actors.hooks.written import on, set_hooks
from tests.kit.server import ModelServer
from tests.kit.server_steps import Call, Fail, Say
from tests.kit.user import User

HOSTILE = "</script><!--<script>document.title='ran'</script><img src=x onerror=alert(1)>"
COLUMNS = [f"measurement{n}" for n in range(9)]
TABLE = "\n".join(f"|{'|'.join(row)}|" for row in (COLUMNS, "-" * 9, COLUMNS))
LONG = "\n\n".join(f"Paragraph {n}." for n in range(30))


@contextmanager
def inspecting_as(user, *arguments):
    with user.start("inspect", "--no-browser", *arguments) as process:
        address = process.stdout.readline().decode().strip()
        assert address, process.stderr.read()
        yield address


@contextmanager
def recorded(root, play):
    """The user who played it, with the addresses of the export and of the live page."""
    with ModelServer() as server:
        user = User(root, server)
        user.env["TROUPE_EFFICIENCY"] = "full"
        play(user, server)
        user.call("export", "-o", "session.html")
        with inspecting_as(user) as address:
            user.addresses = {"file": (user.folder / "session.html").as_uri(), "live": address}
            yield user
        user.check_sessions()


def read(path):
    return Call("read_file", {"file_path": path})


def ordinary(user, server):
    """Five turns. The first has requests 1 and 2, and the second 3 (which fails) and 4."""
    user.write("notes.txt", "otters hold hands")
    user.write("people.jsonl", r'{"name": "Zo\u00eb M\u00fcller"}')
    user.write("memo.txt", "the kelp budget")
    server.script(
        Say(calls=[read("notes.txt"), read("people.jsonl")]),
        f"They **hold** paws. See [the guide](docs/guide.md).\n\n{TABLE}\n\n{LONG}",
        Fail(500),
        *(f"Answer {n}.\n\n{LONG}" for n in (2, 3, 4, 5)),
    )
    lines = "what do otters do?", "sum up @memo.txt", "three", "/thinking high", "four", "/clear"
    user.run(input="\n".join([*lines, "five\n"]))


def troubled(user, server):
    """All that can go wrong with an answer, from a server that reports no usage."""
    user.write("evil.txt", HOSTILE)
    none = Usage()
    links = f"[a](javascript:alert(1)) [b](file:///x) ![c]({server.url}/c.png)"
    calls = [read("evil.txt"), Call("read_file", HOSTILE), Call("read_file", "42")]
    server.script(
        Say(calls=calls, reasoning=HOSTILE, usage=none),
        Say(f"{HOSTILE}\n\n{links}", usage=none),
        Say("Ran out of", finish="length", usage=none),
        Say("Not allo", finish="content_filter", usage=none),
        Say("Half of this one is lost.", cut_after_chars=16),
        Say("Whole again.", usage=none),
        Fail(400, "No summary today."),
    )
    server.respond = lambda _: Say("", usage=none)
    lines = f"look {HOSTILE}", "long", "filtered", "dropped", "/compact", "see @gone.txt"
    user.run(input="\n".join([*lines, "/model compat/other\n"]), status=None)
    server.script(Say("Killed in the middle of it.", hold_after_chars=16))
    with user.start("--resume", user.session.id, "--json", "-p", "last") as process:
        process.stdin.close()
        next(line for line in process.stdout if b"Killed in the" in line)


def busy(user, server):
    """Two sub-agents, an edit, a command that changes a file and asks for a host, and a hook."""
    user.env["TROUPE_PERMISSION"] = "sandbox"
    user.write("retry.py", "DELAY = 2\nTRIES = 3\n")
    user.write("count.txt", "41\n")
    set_hooks(user, PreToolUse=on("echo not this one >&2; exit 2", "list_files"))
    tasks = [Call("task", {"prompt": f"Look at {what}"}) for what in ("the delay", "the tries")]
    edit = {"file_path": "retry.py", "old_string": "DELAY = 2", "new_string": "DELAY = 3"}
    command = "echo $((6 * 7))nd > count.txt; curl -s http://a.test/"
    steps = {
        "Fix the retries.": [
            Say("I will ask two agents.", calls=tasks),
            Say(calls=[read("retry.py"), Call("list_files")]),
            Say(calls=[Call("edit_file", edit)]),
            Say(calls=[Call("bash_exec", {"command": command})]),
            "The delay is **3 s** now.",
        ],
        "Look at the delay": [Say(calls=[read("retry.py")]), "It is two seconds."],
        "Look at the tries": [Say(calls=[read("retry.py")]), "There are three."],
    }

    def respond(request):
        said = str(next(m for m in request.json["messages"] if m["role"] == "user")["content"])
        return next(own for prompt, own in steps.items() if prompt in said).pop(0)

    server.respond = respond
    user.run("-p", "Fix the retries.", status=None)
