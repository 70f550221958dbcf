import pytest
from msgspec.structs import replace

from events.harness import HarnessLoaded
from events.model import ModelSelected
from events.session import NoticeRaised
from tests.kit.server import Call, Say


def system(server, index=-1):
    return server.requests[index].json["messages"][0]["content"]


def are_full(server):
    return ["\n# tools\n" in system(server, index) for index in range(len(server.requests))]


async def test_sections_go_in_full_first_and_after_a_toggle(user, server):
    server.script(*["ok"] * 6)
    async with user.live() as live:
        await live.say("a", "b", "/harness disable code", "c", "d")
        assert "[disabled]" in await live.command("/harness list")
        await live.say("/efficiency prompt full", "/effort max", "e")
    assert "# code" not in system(server, 2) and "- code:" not in system(server, 3)
    assert "Effort is max" in system(server)
    saved = {"disabled-sections": ["code"], "efficiency": "full", "effort": "max"}
    assert saved.items() <= user.saved_settings().items()
    async with user.live() as live:
        await live.say("/harness enable code", "f")
    assert are_full(server) == [True, False, True, False, True, True]
    assert "# code" in system(server)


async def test_files_replace_and_join_the_sections_in_order(user, server):
    user.write_home("harness/Safety.yaml", "body: Mine. Really.")
    user.write_home("harness/first.yaml", "order: 1\nbody: Early.")
    user.write_home("harness/idle.yaml", "kind: standalone\nbody: UNUSED")
    user.write_home("harness/lost.yaml.txt", "body: UNUSED")
    server.script("ok", "ok")
    async with user.live() as live:
        await live.say("a", "b")
        listed = await live.command("/harness")
        assert "Mine. Really." in await live.command("/harness show safety")
        assert "must end in .yaml" in live.events(NoticeRaised)[0].text
    text = system(server, 0)
    places = [text.index(f"# {name}\n") for name in ("first", "memory", "safety", "errors")]
    assert places == sorted(places)
    assert "uncommitted" not in text and "UNUSED" not in text
    assert "- safety: Mine.\n" in system(server)
    assert "[override] Mine." in listed and "idle [yours; no effect" in listed


async def test_a_session_resumes_and_replays_after_its_files_changed(user, server):
    server.script("ok", "ok")
    path = user.write_home("harness/mine.yaml", "body: BEFORE")
    async with user.live() as live:
        await live.say("a")
    path.write_text("body: AFTER")
    async with user.live(resume=True) as live:
        await live.say("b")
    path.unlink()
    assert "BEFORE" in system(server, 0) and "AFTER" in system(server)
    assert [entry.name for entry in user.events(HarnessLoaded)[-1].entries] == ["mine"]
    user.check_sessions()


async def test_the_user_and_the_model_can_call_up_a_section(user, server):
    calls = [Call("help", {"name": "errors"}), Call("instruct", {"name": "nope"})]
    server.script(Say(calls=calls), "ok")
    async with user.live() as live:
        await live.say("/instruct scope", "go")
        assert "edit-workflow" in await live.command("/instruct")
    prompt, _, found, missing = (text for _, text in user.sent())
    assert "# scope\n" in prompt and prompt.endswith("go")
    assert found.startswith("# errors\n") and "Choose from: memory" in missing
    offered = {tool["function"]["name"] for tool in server.requests[0].json["tools"]}
    assert offered & {"instruct", "help", "load_skill"} == {"instruct"}


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("/harness disable identity", "no section `identity`"),
        ("/harness edit", "Usage"),
        ("/harness edit ../x", "only letters"),
        ("/instruct x", "no section `x`"),
        ("/efficiency prompt x", "must be one of"),
    ],
)
async def test_a_bad_command_names_its_fault(user, line, error):
    async with user.live() as live:
        assert error in await live.command(line)


def test_edit_opens_a_copy_and_keeps_it_only_if_changed(user, server):
    user.env["EDITOR"] = "sed -i s/uncommitted/precious/"
    server.script("Heard.")
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        for line, outcome in [
            ("/harness edit code", "Nothing changed."),
            ("/harness edit safety", "Edited"),
            ("hi", "Heard."),
        ]:
            terminal.send(line + "\r")
            terminal.wait_for(outcome)
    assert [path.name for path in user.home.harness.iterdir()] == ["safety.yaml"]
    assert "precious work" in system(server)


@pytest.mark.parametrize("editor", ["", "vi"])
def test_an_editor_in_the_working_folder_does_not_displace_the_installed_one(user, editor):
    user.write("bin/vi", "#!/bin/sh\nexit 3\n").chmod(0o755)
    installed = user.write("../bin/vi", "#!/bin/sh\n")
    installed.chmod(0o755)
    path = f"{user.folder}/bin:{installed.parent.resolve()}:{user.env['PATH']}"
    user.env |= {"EDITOR": editor, "PATH": path}
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("/harness edit code\r")
        terminal.wait_for("Nothing changed.")


async def test_requests_stay_small(user, server):
    user.env["WOLFRAM_APP_ID"] = "made-up"
    user.write_home("skills/release/SKILL.md", "Cut a release of this project.")
    server.script("ok", "ok", "ok")
    async with user.live() as live:
        await live.say("hi", "/clear", "hi", "/clear")
        model = live.events(ModelSelected)[-1].model
        live.post(ModelSelected(replace(model, small=True)))
        await live.say("hi")
    full, summarised, starter = (len(request.body) for request in server.requests)
    print(f"bytes: {full} in full, {summarised} with summaries, {starter} for the starter")
    assert b"wolfram_alpha" in server.requests[0].body and b"load_skill" in server.requests[0].body
    assert are_full(server) == [True, False, False]
    assert full <= 12_000 and summarised <= 9_000 and starter < 7_200


async def test_a_provider_that_caches_gets_full_sections_unless_told_otherwise(user, server):
    server.script("ok", "ok", "ok")
    async with user.live() as live:
        await live.say("a")
        live.post(ModelSelected(replace(live.events(ModelSelected)[-1].model, caches=True)))
        await live.say("b", "/efficiency prompt summary", "c")
    assert are_full(server) == [True, True, False]
