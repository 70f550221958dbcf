"""Rules for a session and for good, and `/permission rules`."""

from events.questions import QuestionAsked
from tests.kit.server import Call, Say


def shell(command):
    return Call("bash_exec", {"command": command})


async def approve(live, server, key, *commands):
    server.script(Say(calls=map(shell, commands)))
    live.submit("go")
    await live.answer(key)
    await live.idle()


async def test_a_rule_for_this_session_is_not_saved_and_ends_with_the_process(user, server):
    async with user.live() as live:
        await approve(live, server, "s", "touch a", "touch a")
    assert len(user.events(QuestionAsked)) == 1 and (user.folder / "a").exists()
    async with user.live(resume=True) as live:
        assert "no rules" in await live.command("/permission rules")


async def test_rules_are_listed_and_a_removed_one_asks_again_for_good(user, server):
    async with user.live() as live:
        await approve(live, server, "a", "touch a")
        await approve(live, server, "a", "touch b")
        await approve(live, server, "s", "touch c")
        listed = (await live.command("/permission rules")).splitlines()
        assert listed[1:3] == ["  2  always   run touch b", "  3  session  run touch c"]
        assert await live.command("/permission rules remove 1") == "Removed: run touch a"
        assert "Removed" in await live.command("/permission rules remove run touch c")
        assert "no rule 7" in await live.command("/permission rules remove 7")
        assert "Usage" in await live.command("/permission rules drop")
        await approve(live, server, "n", "touch a")
    async with user.live() as live:
        assert (await live.command("/permission rules")).splitlines()[:-1] == [
            "  1  always   run touch b"
        ]
