"""Real commands in the real sandbox, reaching a site of the test's own.

A name that does not resolve plays a public host, behind a SOCKS proxy that leads to the site.
"""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import pytest
import trio

from actors.tools.connections import QUESTIONS_LIMIT
from actors.world.sandbox.session import Sandbox
from events.permissions import RulesAdded
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted, JobDisconnected
from events.session import AttendanceChanged
from events.stalls import SilenceNoticed
from events.tools import ToolFinished
from events.turns import CancelRequested
from store.config.trust import PERMISSIONS
from tests.actors.tools.sessions import commit_all, git, play, results, shell
from tests.actors.world.http.site import Names, open_site, set_proxies
from tests.actors.world.http.socks import open_socks
from tests.kit.sandbox import needs_sandbox
from tests.kit.server import Call, Say

pytestmark = needs_sandbox
GET = "curl -sS http://a.test/"


@pytest.fixture
async def site(user, monkeypatch):
    user.env["TROUPE_PERMISSION"] = "sandbox"
    with open_site() as site:
        site.names = Names()
        site.pages["/"] = 200, {}, b"otters\n"
        async with open_socks(site.port) as socks:
            set_proxies(monkeypatch, ALL_PROXY=f"socks5://{socks.address}", NO_PROXY="home.test")
            yield site


def allow(user, rule):
    path = user.home.project(user.folder) / PERMISSIONS
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"always: [{rule}]\n")


def titles(user):
    return [question.title for question in user.events(QuestionAsked)]


def wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("otter.py", "NAME = 'otter'\n")
        about = "otter-1.0.dist-info"
        archive.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: otter\nVersion: 1.0\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    return data.getvalue()


async def test_pip_installs_after_one_question_and_the_audit_has_its_bytes(user, site):
    name, package = "/otter-1.0-py3-none-any.whl", wheel()
    site.pages["/otter/"] = 200, {"content-type": "text/html"}, f'<a href="{name}">1</a>'.encode()
    site.pages[name] = 200, {}, package
    user.env["PATH"] = f"{Path(sys.prefix).resolve()}/bin:{user.env['PATH']}"
    pip = "PIP_CONFIG_FILE=/dev/null python -m pip --disable-pip-version-check install"
    await play(user, shell(f"{pip} -t lib -i http://a.test --trusted-host a.test otter"), keys="y")
    assert (user.folder / "lib/otter.py").exists(), results(user)
    assert titles(user) == ["Let this command connect to a.test:80?"]
    audit = await trio.to_thread.run_sync(user.run, "audit", "--connections", "--json")
    rows = list(map(json.loads, audit.stdout.splitlines()))
    assert [(row["host"], row["outcome"]) for row in rows] == [("a.test", "ok")] * len(
        site.requests
    )
    assert rows[-1]["received_bytes"] > len(package) and rows[-1]["sent_bytes"]


async def test_git_clones_over_http_by_a_rule_with_no_terminal(user, site):
    user.write("otter.txt", "fur")
    commit_all(user)
    git(user, "update-server-info")
    for path in filter(lambda path: path.is_file(), (user.folder / ".git").rglob("*")):
        site.pages[f"/{path.relative_to(user.folder / '.git')}"] = 200, {}, path.read_bytes()
    allow(user, "connect a.test")
    user.write("get.sh", "cd $TMPDIR && git clone -q http://a.test/ copy && cat copy/otter.txt")
    await play(user, shell("sh get.sh"), shell("curl -sp http://b.test/"), interactive=False)
    cloned, refused = results(user)
    assert cloned == "fur" and "b.test:80: there is no terminal to ask at" in refused
    assert "`connect b.test`" in refused and "b.test" not in site.names.asked


@pytest.mark.parametrize(("keys", "is_saved"), [("yy", False), ("s", False), ("a", True)])
async def test_a_yes_lasts_for_the_command_the_session_or_for_good(user, site, keys, is_saved):
    await play(user, shell(f"{GET} && {GET} --proxytunnel"), shell(GET), keys=keys)
    assert [text.count("otters") for text in results(user)] == [2, 1]
    assert len(titles(user)) == len(keys) and len(user.events(ConnectionClosed)) == 3
    assert [e.rules for e in user.events(RulesAdded)] == [("connect a.test",)] * (keys != "yy")
    assert (user.home.project(user.folder) / PERMISSIONS).exists() == is_saved


async def test_a_no_holds_for_the_command_and_is_named_in_its_result(user, site):
    await play(user, shell(f"{GET} -o /dev/null; {GET} -o /dev/null"), keys="n")
    assert results(user)[0].count("a.test:80: the user said no.") == 1
    assert len(titles(user)) == 1 and not site.listener.accepted


async def test_a_private_address_asks_every_time_whatever_the_rules(user, site):
    allow(user, "connect home.test, connect 127.0.0.1")
    named = f"curl -sS http://home.test:{site.port}/"
    await play(user, shell(f"{named}; {named}; curl -sS --noproxy '' {site.url}"), keys="yny")
    assert results(user)[0].count("otters") == len(site.requests) == 2
    assert all("a private address" in title for title in titles(user))
    assert {len(question.choices) for question in user.events(QuestionAsked)} == {2}


async def test_the_sandboxs_own_servers_and_commands_with_no_user_name_pass_no_proxy(user, site):
    allow(user, "connect a.test")
    user.env["https_proxy"] = user.env["PIP_PROXY"] = "http://pat:sesame@proxy.test"
    nameless = f"{GET} -x ${{HTTP_PROXY#*@}}"
    await play(user, shell(f"curl -sS {site.url}"), shell(nameless), shell("env | grep -ci sesame"))
    own, refused, logins = results(user)
    assert "(7)" in own and "with its user name" in refused and logins.startswith("0")
    assert not user.events(ConnectionWanted) and not site.listener.accepted


async def test_a_background_job_asks_while_no_turn_runs(user, server, site):
    server.script(
        Say(calls=[shell(f"until [ -e go ]; do sleep .02; done; {GET}", background=True)])
    )
    async with user.live() as live:
        await live.say("start")
        user.write("go", "")
        await live.answer("n", "not there")
        ended = await live.until(JobDisconnected)
        server.script(Say(calls=[Call("bash_job_wait", {"job_id": ended.job})]))
        await live.say("look")
    assert 'said no: "not there"' in results(user)[-1] and "Exit code 0" in results(user)[-1]


async def test_a_question_that_waits_is_no_stall(user, server, site, mock_clock):
    mock_clock.rate, user.env["TROUPE_AUTOKILL"] = 1, "on"
    server.script(Say(calls=[shell(GET)]))
    async with user.live() as live:
        live.submit("go")
        question = await live.until(QuestionAsked)
        mock_clock.jump(10_000)
        await trio.sleep(0.1)
        live.post(QuestionAnswered(question.question, "y"))
        await live.idle()
    assert "otters" in results(user)[0] and not user.events(SilenceNoticed)


async def test_a_cancel_withdraws_the_question(user, server, site):
    server.script(Say(calls=[shell(GET)]))
    async with user.live() as live:
        live.submit("go")
        question = await live.until(QuestionAsked)
        live.post(CancelRequested())
        await live.until(QuestionWithdrawn, question=question.question)
        live.post(QuestionAnswered(question.question, "a"))
        await live.until(ToolFinished, outcome="interrupted")
    assert not site.listener.accepted and not user.events(RulesAdded)


async def test_a_request_whose_client_gave_up_is_not_sent_after_a_late_yes(user, server, site):
    server.script(Say(calls=[shell(f"{GET} -m .3 -d first; {GET} -d second")]))
    async with user.live() as live:
        live.submit("go")
        question = await live.until(QuestionAsked)
        await live.until(ConnectionWanted)
        live.post(QuestionAnswered(question.question, "y"))
        await live.idle()
    assert [request.body for request in site.requests] == [b"second"]


async def test_many_hosts_ask_within_a_limit_and_all_are_refused_when_the_user_leaves(user, site):
    hosts = f"http://[0-{QUESTIONS_LIMIT}].test/"
    user.server.script(Say(calls=[shell(f"curl -s --parallel --parallel-immediate '{hosts}'")]))
    async with user.live() as live:
        live.submit("go")
        assert "too many" in (await live.until(ConnectionJudged)).refusal
        live.post(AttendanceChanged(attended=False))
        await live.idle()
    refusals = [judged.refusal for judged in user.events(ConnectionJudged)]
    assert len(titles(user)) == sum("no terminal" in each for each in refusals) == QUESTIONS_LIMIT


async def test_a_read_only_command_is_given_no_proxy(user, site, monkeypatch):
    async def run(self, command, confinement, access, environment, on_output):
        has_proxy[confinement] = any(name.lower().endswith("_proxy") for name in environment)
        return await really_run(self, command, confinement, access, environment, on_output)

    has_proxy, really_run = {}, Sandbox.run
    monkeypatch.setattr(Sandbox, "run", run)
    user.env["HTTP_PROXY"] = site.url
    user.write("a", "text")
    await play(user, shell("touch b"))
    user.env["TROUPE_PERMISSION"] = "ask"
    await play(user, shell("cat a"))
    assert has_proxy == {"folder": True, "read-only": False}


def test_the_screen_playback_and_the_audit_show_a_connection(user, server):
    with open_site() as site:
        site.pages["/"] = 200, {}, b"x" * 5000
        server.script(Say(calls=[shell(f"curl -so /dev/null --noproxy '' {site.url}")]), "Fetched.")
        with user.terminal("--permission", "sandbox", columns=120) as terminal:
            terminal.wait_for("you>")
            terminal.send("go\r")
            terminal.wait_for("(y)es, once")
            terminal.send("y\r")
            terminal.wait_for("Fetched.")
            shown = terminal.text()
    target = f"127.0.0.1:{site.port}"
    summary = rf"{target} · 1 connection · \d+ B sent, 5\.\d KB received"
    assert re.search(summary, shown)
    assert re.search(summary, user.run("replay").stdout.decode())
    assert re.search(rf"{target} +\d+ B +5\.\d KB +1 ok", user.run("audit").stdout.decode())
    report = user.call("audit", "--all").out
    assert re.search(rf"{target} +sandboxed command +1 +0 +\d+ B +5\.\d KB", report)
    transcript = user.run("export", "--format", "markdown").stdout.decode()
    assert re.search(rf"Connections to `{target}`: 1 ok; \d+ B sent, 5\.\d KB rec", transcript)
