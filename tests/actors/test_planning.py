"""`/plan`, `/init`, and the model's task list."""

from events.agents import TodosShown
from events.questions import QuestionAsked
from events.tools import ToolFinished
from events.turns import CancelRequested
from tests.kit.server import Call, Say

WRITE = Say(calls=[Call("write_file", {"file_path": "a.txt", "content": "x"})])


def todos(*statuses):
    items = [
        {"content": f"step {n}", "status": s, "activeForm": "x"} for n, s in enumerate(statuses)
    ]
    return Say(calls=[Call("todo_write", {"todos": items})])


async def test_nothing_changes_until_the_plan_is_accepted(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    delegate = Say(calls=[Call("task", {"agent": "general", "prompt": "write"})])
    touch = Say(calls=[Call("bash_exec", {"command": "touch a.txt"})])
    user.server.script(WRITE, touch, delegate, WRITE, "could not", "Plan A", "Plan B")
    async with user.live() as live:
        live.submit("/plan add a file")
        await live.answer("r", "make it shorter")
        await live.until(QuestionAsked)
        assert "make it shorter" in user.sent()[-1][1] and not (user.folder / "a.txt").exists()
        live.post(CancelRequested())
        await live.idle()
    assert [each.outcome for each in user.events(ToolFinished)] == ["denied"] * 3 + ["ok"]
    user.server.script("Plan C", WRITE)
    async with user.live(resume=True) as live:
        live.submit("go on")
        await live.answer("y")
        await live.idle()
    assert (user.folder / "a.txt").exists()


async def test_a_plan_leaves_the_memory_alone_but_may_keep_a_task_list(user):
    save = Call("memory_save", {"key": "a", "value": "b"})
    delete = Call("memory_delete", {"key": "a"})
    user.server.script(Say(calls=[save, delete]), todos("Done", "in-progress"), "Plan")
    async with user.live(interactive=False) as live:
        await live.say("/plan think")
    assert [each.outcome for each in user.events(ToolFinished)] == ["denied", "denied", "ok"]
    assert user.sent()[-1][1].endswith("[x] step 0\n[>] step 1")


def test_the_plan_can_be_edited_and_the_edit_is_what_the_model_gets(user):
    user.env["EDITOR"] = "sed -i s/apples/pears/"
    user.server.script("1. Buy apples", "Bought.")
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("/plan shop\r")
        terminal.wait_for("Go ahead with this plan?")
        terminal.send("e\r")
        terminal.wait_for("your edited plan")
        terminal.send("y\r")
        terminal.wait_for("Bought.")
    assert "1. Buy pears" in user.sent()[-1][1] and "accepted" in user.sent()[-1][1]


def test_with_no_terminal_the_plan_is_printed_and_not_carried_out(user):
    user.server.script("1. Buy apples")
    assert "1. Buy apples" in user.run("-p", "/plan shop", "--permission", "full-access").out
    assert len(user.server.requests) == 1


async def test_init_asks_for_an_agents_file(user):
    async with user.live() as live:
        await live.say("/init")
    assert "Draft an AGENTS.md" in user.sent()[0][1]


async def test_the_task_list_outlasts_trimming_compaction_and_resume(user):
    def times_sent():
        return user.server.requests[-1].body.count(b"[>] step 1")

    user.server.script(todos("completed", "in_progress", "pending"))
    async with user.live() as live:
        await live.say("one", "two")
        assert times_sent() == 1
        await live.say("/compact", "three")
        assert times_sent() == 1
    async with user.live(resume=True) as live:
        assert len(live.events(TodosShown)[-1].todos) == 3
        await live.say("four")
        assert times_sent() == 1
        user.server.script(todos("completed", "completed"))
        await live.say("five", "six")
        assert times_sent() == 0 and live.events(TodosShown)[-1].todos == ()
        await live.say("/rewind 2 chat")
        assert len(live.events(TodosShown)[-1].todos) == 3


def test_the_task_list_is_on_screen_while_it_has_open_items(user):
    user.server.script(todos("completed", "pending"), "Started.", todos("completed"), "Finished.")
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("go\r")
        terminal.wait_for("Started.")
        terminal.wait_for("○ step 1")
        terminal.send("more\r")
        terminal.wait_for("Finished.")
        assert "step 1" not in terminal.text()
