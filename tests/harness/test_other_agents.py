"""Files written for other agents work here unchanged."""

from pathlib import Path

import pytest

from events.session import NoticeRaised
from tests.kit.server import Call, Say


def write_in_home(user, name, text):
    path = Path(user.env["HOME"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def body(user, index=-1):
    return user.server.requests[index].body.decode()


def read(name):
    return Call("read_file", {"file_path": str(name)})


async def test_a_long_skill_is_whole_and_kept_and_its_script_is_free_to_read(user):
    text = "---\nname: pdf\ndescription: Use for: forms\n---\n" + "A step.\n" * 7500 + "LAST STEP"
    write_in_home(user, ".claude/skills/pdf/SKILL.md", text)
    write_in_home(user, ".agents/skills/pdf/SKILL.md", text)
    script = write_in_home(user, ".agents/skills/pdf/fill.py", "print('FILLING')")
    private = write_in_home(user, ".agents/private.txt", "PRIVATE")
    user.server.script(
        Say(calls=[Call("load_skill", {"name": "pdf"})]), Say(calls=[read(script), read(private)])
    )
    async with user.live(interactive=False) as live:
        await live.say("fill it")
        assert "pdf: Use for: forms" in body(user)
        assert "FILLING" in body(user) and "PRIVATE" not in body(user)
        for lines in (["next"], ["/compact", "next"], ["/context keep", "next"]):
            await live.say(*lines)
            assert (body(user).count("A step."), body(user).count("LAST STEP")) == (7500, 1)
        await live.say("/clear", "next")
        assert "LAST STEP" not in body(user)
    assert not [notice for notice in user.events(NoticeRaised) if notice.level == "warning"]


async def test_commands_and_skills_for_the_user_alone_are_slash_commands(user):
    front = "---\nargument-hint: [a] [b]\ndescription: >\n  Fix\n  it\n---\n"
    user.write(".claude/commands/bugs/fix.md", front + "Fix $ARGUMENTS, first $ARGUMENTS[0].")
    skill = "---\ndisable-model-invocation: true\ndescription: HIDDEN\n---\nShip $ARGUMENTS."
    user.write(".claude/skills/deploy/SKILL.md", skill)
    async with user.live() as live:
        await live.say("/fix 12 13")
        assert user.sent()[-1][1] == "Fix 12 13, first 12." and "HIDDEN" not in body(user)
        await live.say("/deploy now")
        assert user.sent()[-1][1].endswith("Ship now.")
        assert "Fix it" in await live.command("/help")


@pytest.mark.parametrize(
    ("own", "shared", "file"),
    [
        ("prompts", "commands", "x.md"),
        ("skills", "skills", "x/SKILL.md"),
        ("agents", "agents", "x.md"),
    ],
)
async def test_a_copy_for_another_agent_is_skipped_quietly_and_a_clash_is_named(
    user, own, shared, file
):
    text = "---\nname: {}\n---\n{}"
    user.write_home(f"{own}/{file}", text.format("x", "MINE"))
    user.write(f".claude/{shared}/{file}", text.format("x", "A COPY"))
    first, second = (
        user.write(
            f".claude/{shared}/{each}/{Path(file).name.replace('x', 'y')}", text.format("y", each)
        )
        for each in "ab"
    )
    async with user.live() as live:
        await live.say("hi")
    [warning] = [notice.text for notice in user.events(NoticeRaised) if notice.level == "warning"]
    assert warning.startswith(f"{second}: `y` is defined by {first}. The ")
    log = user.session.log.read_text()
    assert "MINE" in log and "A COPY" not in log


async def test_imports_are_followed_within_the_repositorys_bounds(user):
    user.write_home("agent-loop-settings.yaml", "deny: [denied.md]\n")
    user.write_home("AGENTS.md", "MINE @~/notes.md")
    write_in_home(user, "notes.md", "MY NOTES")
    write_in_home(user, "outside.md", "LEAK")
    for name in ("denied.md", ".env", ".git/config", "quoted.md"):
        user.write(name, "LEAK")
    user.write("rules/units.md", "METRES @more.md @../CLAUDE.md")
    user.write("rules/more.md", "SECONDS")
    refused = "@../outside.md @~/outside.md @denied.md @.env @.git/config"
    user.write("CLAUDE.md", f"See @rules/units.md. Ask @someone. ` @quoted.md ` {refused}")
    async with user.live() as live:
        await live.say("hi")
    assert [body(user).count(word) for word in ("MINE", "MY NOTES", "METRES", "SECONDS")] == [1] * 4
    assert "LEAK" not in body(user)
    assert sum("was skipped" in notice.text for notice in user.events(NoticeRaised)) == 4


async def test_a_subfolders_instructions_come_once_when_the_model_works_there(user):
    user.write("api/AGENTS.md", "API RULE")
    user.write("web/AGENTS.md", "WEB RULE")
    files = [user.write(f"api/v1/{name}.py", "x") for name in "ab"]
    user.server.script(Say(calls=list(map(read, files))), "Read.", Say(calls=[read(files[0])]))
    async with user.live() as live:
        await live.say("read", "again")
    assert [body(user, index).count("API RULE") for index in range(4)] == [0, 1, 1, 1]
    assert "WEB RULE" not in body(user)
