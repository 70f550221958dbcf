"""Real processes that share a session, or a folder's stores."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import yaml

from events.turns import TurnStarted
from store.history import History
from store.memory.folder import Memory
from tests.kit.server import Call, Say

# A setting for each process, so that a lost update shows.
SETTINGS = {
    "rounds": 11,
    "retries": 12,
    "token-limit": 900_000,
    "stall-timeout": "14s",
    "stall-increment": "15s",
    "retry-delay": "16s",
    "auto-stall": "off",
    "auto-rounds": "off",
}


def test_a_second_terminal_cannot_write_until_the_first_is_killed(user, server):
    server.script("Noted.")
    with user.terminal() as first:
        first.wait_for("you>")
        first.send("one\r")
        first.wait_for("Noted.")
        with user.terminal("--continue", columns=200) as second:
            second.wait_for("[open: fork]")
            second.send("\x04")
            assert second.wait_exit() == 0
        refusal = user.run("--continue", "-p", "me too", status=1).err
        assert "troupe attach" in refusal and "troupe fork" in refusal
        first.signal(signal.SIGKILL)
        first.wait_exit()
    user.run("--continue", "-p", "two")
    assert [turn.text for turn in user.events(TurnStarted)] == ["one", "two"]


def save_and_run(request):
    last = request.json["messages"][-1]
    if last["role"] == "tool":
        return "Finished."
    name = last["content"]
    return Say(
        calls=[
            Call("memory_save", {"key": name, "value": f"about {name}"}),
            Call("bash_exec", {"command": f"./run-{name}"}),
        ]
    )


def test_eight_processes_share_memory_history_rules_and_settings(user, server):
    del user.env["TROUPE_RETRY_DELAY"]
    server.respond = save_and_run
    with ExitStack() as stack, ThreadPoolExecutor(len(SETTINGS)) as pool:
        terminals = {name: stack.enter_context(user.terminal("--new")) for name in SETTINGS}

        def together(keys, shown):
            def step(name):
                terminals[name].send(keys.format(name=name, value=SETTINGS[name]))
                terminals[name].wait_for(shown, timeout_s=60)

            list(pool.map(step, SETTINGS))

        together("", "you>")
        together("{name}\r", "(y)es")
        together("a\r", "Finished.")
        together("/model tool set {name} {value}\r", "you> /model")
        together("", lambda terminal: "/model" not in terminal.lines()[terminal.cursor.row])
        together("\x04", lambda terminal: terminal.process.poll() == 0)
    project = user.home.project(user.folder)
    memory = Memory(project)
    assert {key: memory.get_text(key) for key in SETTINGS} == {n: f"about {n}" for n in SETTINGS}
    assert set(History(project).load()) >= set(SETTINGS)
    rules = yaml.safe_load((project / "permissions.yaml").read_text())["always"]
    assert sorted(rule.partition("run-")[2].split()[0] for rule in rules) == sorted(SETTINGS)
    assert user.saved_settings().keys() == SETTINGS.keys()
