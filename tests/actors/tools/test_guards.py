"""Rules, the deny list and masking, in real sessions."""

import pytest

from events.questions import QuestionAnswered, QuestionAsked
from events.tools import ToolFinished
from store.config.secrets import Secrets
from tests.kit.server import Call, Say

TOKEN = "made-up-4f9a1c2e77"


def shell(command):
    return Call("bash_exec", {"command": command})


def results(user):
    return [text for role, text in user.sent() if role == "tool"]


@pytest.mark.usefixtures("no_sandbox")
async def test_a_rule_covers_a_compound_command_only_if_it_covers_every_part(user, server):
    server.script(Say(calls=[shell("git log -1"), shell("wc -l /dev/null"), shell("touch a")]))
    async with user.live() as live:
        live.submit("go")
        for _ in range(3):
            await live.answer("a")
        await live.idle()
    free = ["git log | wc -c", "ls && git log -3", "touch a"]
    asking = [
        "git log; touch x",
        "git log > x",
        "git log $(touch x)",
        "touch a x",
        "git push",
        "git log --output=x",
        "ls / | wc",
    ]
    server.script(Say(calls=map(shell, free + asking)))
    async with user.live(interactive=False) as live:
        await live.say("a later session")
    assert [question.detail for question in user.events(QuestionAsked)] == asking
    assert not (user.folder / "x").exists()


async def test_always_for_edits_covers_this_folder_only(user, server):
    calls = [
        Call("write_file", {"file_path": name, "content": "x"})
        for name in ("a", "b", "../c", ".git/config")
    ]
    server.script(Say(calls=calls))
    async with user.live() as live:
        live.submit("go")
        for key in "ann":
            await live.answer(key)
        await live.idle()
    assert [event.outcome for event in user.events(ToolFinished)] == [
        "ok",
        "ok",
        "denied",
        "denied",
    ]


async def test_a_file_changed_while_the_question_is_open_is_not_overwritten(user, server):
    path = user.write("a.txt", "old")
    server.script(
        Say(
            calls=[
                Call("read_file", {"file_path": "a.txt"}),
                Call("write_file", {"file_path": "a.txt", "content": "new"}),
            ]
        )
    )
    async with user.live() as live:
        live.submit("go")
        question = await live.until(QuestionAsked)
        path.write_text("by hand")
        live.post(QuestionAnswered(question.question, "y"))
        await live.idle()
    assert path.read_text() == "by hand" and "Read it again" in results(user)[-1]


async def test_a_denied_file_is_out_of_every_tool_s_and_reference_s_reach(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write_home("agent-loop-settings.yaml", "deny: [.env, '~/private/']")
    (user.folder / "link").symlink_to(user.write("sub/.env", "hidden=dummy-value"))
    user.write("../private/key", "dummy-value")
    reads = [
        Call("read_file", {"file_path": name}) for name in ("sub/.env", "link", "../private/key")
    ]
    edit = Call("edit_file", {"file_path": "link", "old_string": "hidden", "new_string": "x"})
    sql = Call("sql_query", {"database": "link", "query": "select 1"})
    searches = [Call("search_local", {"query": "hidden", "path": path}) for path in ("link", ".")]
    server.script(Say(calls=[*reads, edit, sql, *searches]))
    async with user.live() as live:
        await live.say("see @sub/.env and @link")
    assert [event.outcome for event in user.events(ToolFinished)] == ["denied"] * 6 + ["ok"]
    assert b"dummy-value" not in server.requests[-1].body + user.session.log.read_bytes()


async def test_a_secret_is_masked_before_it_is_logged_and_never_overwritten_by_its_mask(
    user, server
):
    user.env |= {
        "TROUPE_PERMISSION": "full-access",
        "APP_TOKEN": TOKEN,
        "OPENAI_API_KEY": "sk-dummy-123456",
    }
    config = user.write("app.cfg", f"token={TOKEN}\nport=80\n")
    masked = "token=[masked:APP_TOKEN]\nport=8080\n"
    calls = [
        shell("echo $APP_TOKEN key=$OPENAI_API_KEY."),
        Call("read_file", {"file_path": "app.cfg"}),
        Call("write_file", {"file_path": "app.cfg", "content": masked}),
        shell(f"echo '{masked}' > app.cfg"),
        Call("edit_file", {"file_path": "app.cfg", "old_string": "=80", "new_string": "=8080"}),
    ]
    server.script(Say(calls=calls))
    async with user.live() as live:
        await live.say("change the port in @app.cfg")
    assert results(user)[0] == "[masked:APP_TOKEN] key=."
    assert [event.outcome for event in user.events(ToolFinished)] == [
        "ok",
        "ok",
        "error",
        "error",
        "ok",
    ]
    assert config.read_text() == f"token={TOKEN}\nport=8080\n"
    assert TOKEN.encode() not in server.requests[-1].body + user.session.log.read_bytes()


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("AWS_SECRET_ACCESS_KEY", TOKEN, True),
        ("PGPASSWORD", TOKEN, True),
        ("DATABASE_URL", f"postgres://me:{TOKEN}@db/x", True),
        ("TOKEN_FILE", TOKEN, False),
        ("KEYBOARD", TOKEN, False),
        ("MAX_TOKENS", TOKEN, False),
    ],
)
def test_which_variables_look_secret(name, value, is_secret):
    assert (TOKEN not in Secrets({name: value}).mask(f"a {TOKEN} b")) == is_secret


def test_half_a_secret_at_the_edge_of_a_stream_is_masked():
    assert Secrets({"A_KEY": TOKEN}).mask_excerpt(f"got {TOKEN[:12]}") == "got [masked:A_KEY]"


async def test_one_always_settles_the_calls_that_wait_for_the_same_rule(user, server):
    user.write("../out.txt", "out")
    server.script(Say(calls=[Call("read_file", {"file_path": "../out.txt"})] * 2))
    async with user.live() as live:
        live.submit("go")
        first, _ = await live.until(QuestionAsked), await live.until(QuestionAsked)
        live.post(QuestionAnswered(first.question, "a"))
        await live.idle()
    assert results(user) == ["1\tout"] * 2


async def test_nothing_leaks_through_a_guessed_edit_or_a_cut_line(user, server):
    user.env |= {"TROUPE_PERMISSION": "read-only", "APP_TOKEN": TOKEN}
    user.write("../out.txt", "hidden")
    user.write("long.txt", "x" * 13_985 + TOKEN)
    guesses = [
        Call("edit_file", {"file_path": "../out.txt", "old_string": guess, "new_string": ""})
        for guess in "hq"
    ]
    server.script(Say(calls=[*guesses, Call("read_file", {"file_path": "long.txt"})]))
    async with user.live() as live:
        await live.say("go")
    right, wrong, cut = results(user)
    assert right == wrong and TOKEN[:8] not in cut


@pytest.mark.usefixtures("no_sandbox")
async def test_read_only_asks_for_a_command_that_shows_content_and_denies_the_rest(user, server):
    user.env["TROUPE_PERMISSION"] = "read-only"
    user.write("a.txt", "needle\n")
    commands = ["grep -n needle a.txt | head -5", "git diff --output=x", "cat a.txt > b.txt"]
    server.script(Say(calls=[Call("bash_exec", {"command": each}) for each in commands]))
    async with user.live() as live:
        live.submit("look")
        assert (await live.answer("y")).detail == commands[0]
        await live.idle()
    found, *refused = results(user)
    assert found == "1:needle" and all("read-only" in each for each in refused)
