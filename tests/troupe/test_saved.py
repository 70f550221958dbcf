"""`/save`, resuming what it wrote, and the offer at start-up."""

import json
import shutil
import signal
from base64 import b64encode

import pytest
from PIL import Image

from events.content import MediaPart
from events.history import TurnsImported
from events.settings import SettingsLoaded
from tests.kit.server import Call, Say


def settings(user):
    return user.events(SettingsLoaded)[-1].settings


def test_a_saved_session_resumes_after_its_log_is_gone(user, server):
    user.write("notes.txt", "code: 4711\n" * 500)
    read = Say(calls=[Call("read_file", {"file_path": "notes.txt"})])
    server.script("Old.", read, "It is 4711.", "Still 4711.")
    script = "forget me\n/clear\n!! echo private\nread it\n/save a/b\n"
    user.env["TROUPE_CONTEXT"] = "keep"
    assert "Saved 1 turn to sessions/a%2Fb.json" in user.run(input=script).out
    text = (user.folder / "sessions/a%2Fb.json").read_text()
    assert "forget me" not in text and "private" not in text
    assert user.json("log", "a/b") == user.json("log")
    before = user.sent()
    user.check_sessions()
    shutil.rmtree(user.session.folder)
    server.requests.clear()

    assert "--resume a/b" in user.run("audit", "a/b", status=1).err
    user.run("--resume", "a/b", "-p", "again")
    assert user.sent() == [*before, ("assistant", "It is 4711."), ("user", "again")]
    assert user.json("sessions")[0]["first_prompt"] == "read it"


def test_an_attachment_travels_in_the_file(user, server):
    Image.new("RGB", (8, 8)).save(picture := user.folder / "dot.png")
    user.run(input="hi\n/save x\n")
    path = user.folder / "sessions/x.json"
    document = json.loads(path.read_text())
    data = b64encode(picture.read_bytes()).decode()
    media = {
        "part": "media",
        "media_type": "image/png",
        "tokens": 1,
        "data": data,
        "source": "file",
    }
    document["turns"][0]["messages"][0]["parts"].append(media)
    path.write_text(json.dumps(document))
    user.run("--resume", path, input="/save y\n")
    part = user.events(TurnsImported)[0].turns[0].messages[0].parts[-1]
    assert isinstance(part, MediaPart)
    assert user.session.blobs.get(part.content.blob) == picture.read_bytes()
    assert json.loads(path.with_name("y.json").read_text())["turns"] == document["turns"]


def test_settings_come_back_but_a_file_never_widens_the_mode(user):
    user.env["TROUPE_EFFORT"] = "max"
    user.run(input="hi\n/permission full-access\n/save wide\n/permission read-only\n/save narrow\n")
    del user.env["TROUPE_EFFORT"]
    user.run("--continue")
    assert settings(user).effort == "max"
    assert "saved in full-access mode" in user.run("--resume", "wide").err
    assert (settings(user).permission, settings(user).effort) == ("ask", "max")
    user.run("--resume", "narrow")
    assert settings(user).permission == "read-only"


def test_a_saved_model_is_used_only_with_an_endpoint_that_is_meant_for_it(user):
    user.run(input="hi\n/save x\n")
    del user.env["TROUPE_MODEL"]
    user.run("--resume", "x")
    assert settings(user).model == "compat/test-model"
    path = user.folder / "sessions/x.json"
    path.write_text(path.read_text().replace("compat/", "ollama/"))
    assert "is left out" in user.run("--resume", "x").err
    assert settings(user).model == ""


@pytest.fixture
async def earlier(user, server):
    server.script("First answer.")
    async with user.live() as live:
        await live.say("first prompt", "/save plan")
    async with user.live():
        pass


def leave(terminal):
    terminal.wait_for(lambda t: "\nyou>\n" in t.text())
    terminal.send("\x04")
    assert terminal.wait_exit() == 0
    assert "New session" not in terminal.text()


@pytest.mark.parametrize(("keys", "is_saved"), [("1\r", False), ("\x1b[B\x1b[B\r", True)])
async def test_a_number_or_arrows_resume(user, earlier, keys, is_saved):
    with user.terminal() as terminal:
        terminal.wait_for("To resume")
        assert terminal.text().count("first prompt") == 2 and "[saved: plan]" in terminal.text()
        terminal.send(keys)
        terminal.wait_for("resumed")
        leave(terminal)
        assert "you> first prompt\n\nFirst answer." in terminal.text()
    assert bool(user.events(TurnsImported)) == is_saved


@pytest.mark.parametrize(
    ("keys", "prompt"),
    [("\rhi\r", "hi"), ("1 été\r", "1 été"), ("\x1b[200~1\r\n2\x1b[201~\r", "1\n2")],
)
async def test_typing_or_pasting_starts_a_new_session(user, server, earlier, keys, prompt):
    server.script("Fresh.")
    with user.terminal() as terminal:
        terminal.wait_for("To resume")
        terminal.send(keys)
        terminal.wait_for("Fresh.")
        leave(terminal)
    [(_, sent)] = user.sent()
    assert prompt in sent


@pytest.mark.parametrize(("way", "status"), [("\x03", 130), ("\x04", 0), (signal.SIGTERM, 143)])
async def test_leaving_the_offer_restores_the_terminal(user, earlier, way, status):
    latest = user.session
    with user.terminal("--resume") as terminal:
        terminal.wait_for("To resume")
        terminal.send(way) if isinstance(way, str) else terminal.signal(way)
        assert terminal.wait_exit() == status
        assert "session" not in terminal.text() and "To resume" not in terminal.text()
        assert terminal.modes() == terminal.initial_modes
    assert user.session == latest


async def test_the_offer_scrolls_and_marks_an_open_session(user):
    user.write("sessions/other.json", "{}")
    async with user.live() as live:
        await live.say("hi", *(f"/save s{number}" for number in range(7)))
        with user.terminal() as terminal:
            terminal.wait_for("more below")
            assert "s0" not in terminal.text()
            terminal.send("\x1b[B" * 9)
            terminal.wait_for("[saved: s0]")
            terminal.send("99\r")
            terminal.wait_for("There is no session 99")
            terminal.send("\x7f\x7f1")
            terminal.wait_for("[open: watch]")


@pytest.mark.parametrize(("flags", "way"), [((), "watch"), (("--listen",), "attach")])
def test_a_second_process_is_offered_attach_or_fork(user, server, flags, way):
    server.script("One.", "Two.", "Apart.")
    with user.terminal("--new", *flags) as main:
        main.wait_for("you>")
        main.send("first\r")
        main.wait_for("of context")
        with user.terminal("--continue") as second:
            second.wait_for("is open in another troupe process")
            assert f"[open: {way}] first" in second.text()
            second.send("1\r")
            second.wait_for("One.")
            (second if way == "attach" else main).send("second\r")
            second.wait_for("Two.")
            second.send("\x04")
            assert second.wait_exit() == 0 and "Detached" in second.text()
        with user.terminal() as third:
            third.wait_for("[open: fork]")
            third.send("2\r")
            third.wait_for("forked from")
            third.send("third\r")
            third.wait_for("Apart.")
            leave(third)
        assert [text for _, text in user.sent()] == ["first", "One.", "second", "Two.", "third"]
        leave(main)
        assert "Apart." not in main.text()


@pytest.mark.parametrize("flags", [(), ("--listen",)])
def test_joining_a_session_that_closed_meanwhile_says_so(user, flags):
    with user.terminal("--new", *flags) as main:
        main.wait_for("you>")
        main.send("first\r")
        main.wait_for("of context")
        with user.terminal("--continue") as second:
            second.wait_for("[open: fork]")
            leave(main)
            second.send("1\r")
            assert second.wait_exit() == 0 and "has closed" in second.text()
