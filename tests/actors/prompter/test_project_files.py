import pytest

from events.harness import InstructionsLoaded
from events.session import NoticeRaised
from tests.kit.server import Call, Say


def system(server):
    return server.requests[-1].json["messages"][0]["content"]


async def test_instructions_load_from_the_root_down_and_outlast_compaction(user, server):
    (user.folder / ".git").mkdir()
    user.write("../AGENTS.md", "UNREAD")
    user.write("CLAUDE.md", "UNREAD")
    user.write("AGENTS.md", "leave vendor/ alone")
    user.folder = user.write("sub/CLAUDE.md", "Use hunter2hunter2".encode("utf-16")).parent
    user.env["DB_PASSWORD"] = "hunter2hunter2"
    server.script(*["long " * 300, "Summary."] * 2, "ok")
    async with user.live() as live:
        await live.say("a", "/compact", "b", "/compact")
    async with user.live(resume=True) as live:
        await live.say("c")
    text = system(server)
    assert text.index("leave vendor/ alone") < text.index("Use [masked:DB_PASSWORD]")
    assert "UNREAD" not in text and len(user.events(InstructionsLoaded)) == 1
    audit = user.run("audit", "--request", len(server.requests)).out
    assert audit.index("from AGENTS.md") < audit.index("from sub/CLAUDE.md")


@pytest.mark.parametrize("fault", ["deny list", "outside the repository", "over 32 KB"])
async def test_instructions_that_cannot_be_sent_are_warned_of(user, server, fault):
    if fault == "outside the repository":
        (user.folder / "AGENTS.md").symlink_to(user.write("../private", "UNREAD"))
    else:
        user.write("AGENTS.md", "rule\n" * 7000 + "UNREAD")
        user.env["TROUPE_DENY"] = "AGENTS.md" if fault == "deny list" else ""
    async with user.live() as live:
        assert fault in live.events(NoticeRaised)[0].text
    assert "UNREAD" not in user.session.log.read_text()


async def test_skills_are_listed_and_loaded_on_demand(user, server):
    user.write_home("skills/a/SKILL.md", "---\r\nname: ship\r\ndescription: Ships.\r\n---\r\nSTEPS")
    user.write(".troupe/skills/lint/SKILL.md", "# Lint\nLints. MORE")
    user.write(".troupe/skills/bad/SKILL.md", "---\nname: bad\n---\n")
    calls = [Call("load_skill", {"name": name}) for name in ("ship", "bad")]
    server.script(Say(calls=calls), "ok")
    async with user.live() as live:
        await live.say("go")
        assert "SKILL.md holds no instructions" in live.events(NoticeRaised)[0].text
    assert "- ship: Ships.\n- lint: Lints.\n" in system(server)
    assert user.sent()[-2][1].endswith("skills/a.\n\nSTEPS")
    assert "Choose from: ship, lint" in user.sent()[-1][1]


def test_a_template_runs_as_a_command_or_wraps_each_prompt(user, server):
    user.write_home("prompts/review.md", "---\ndescription: Looks over\n---\nReview $1 for $2.")
    user.write_home("prompts/terse.md", "Briefly: $@")
    user.write_home("prompts/help.md", "UNREAD")
    del user.env["TROUPE_REFINE"]
    server.script("one", "Why?", "two", "three")
    lines = '/review a.py "slow loops"\ny not\n/help\n/template off\nok\n'
    done = user.run("--template", "terse", "--effort", "quick", input=lines)
    prompts = [text for role, text in user.sent() if role == "user"]
    assert prompts == ["Review a.py for slow loops.", "Briefly: Why?", "ok"]
    assert "Looks over" in done.out + done.err and "Effort is quick" in system(server)


def test_a_missing_template_sends_nothing(user, server):
    user.env["TROUPE_TEMPLATE"] = "nope"
    done = user.run("-p", "hi", status=1)
    assert "There is no template `nope`" in done.err and not server.requests


def test_a_template_runs_from_the_command_line(user, server):
    user.write_home("prompts/why.md", "Explain $@.")
    server.script("Because.")
    assert user.run("-p", "/why rain").out.strip() == "Because."
    assert user.sent() == [("user", "Explain rain.")]


def test_a_turn_that_writes_the_instructions_says_how_to_apply_them(user, server):
    user.env["TROUPE_PERMISSION"] = "workspace-write"
    write = Call("write_file", {"file_path": "AGENTS.md", "content": "USE TABS"})
    server.script(Say(calls=[write]), "Done.")
    done = user.run(input="/init\n/harness reload\ngo\n")
    assert "/harness reload applies AGENTS.md" in done.err
    assert "USE TABS" in server.requests[-1].json["messages"][0]["content"]
