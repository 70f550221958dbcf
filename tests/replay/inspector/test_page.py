import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from events.requests import Usage
from tests.kit.server_steps import Call, Fail, Say

HOSTILE = "</script><!--<script>document.title='ran'</script><img src=x onerror=alert(1)>"
QUIET_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)


@pytest.fixture
def page(browser):
    """It must log no error, and ask for nothing that is not under its own address."""
    page = browser.new_page(color_scheme="light")
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert [error for error in errors if "net::ERR_" not in error] == []
    assert all(url.startswith(asked[0].partition("#")[0]) for url in asked)


def open_export(user, page):
    user.run("export", "-o", "session.html")
    page.goto((user.folder / "session.html").as_uri())


def test_an_export_leads_from_an_answer_to_its_request_diff_and_event(user, server, page):
    user.write("notes.txt", "otters hold hands")
    read = Call("read_file", {"file_path": "notes.txt"})
    server.script(Say(calls=[read]), "They **hold** hands.", "Hello again.")
    user.run(input="what do otters do?\n/clear\nhello\n")
    open_export(user, page)
    view = page.locator("#view")
    expect(page.locator("#chat strong")).to_have_text("hold")

    page.locator("#chat").get_by_text("request 2").click()
    expect(view.locator("h3")).to_have_text("Request 2")
    view.locator(".scroll").press("End")
    view.get_by_text("tool result read_file, turn 1").click()
    expect(view.locator("details[open] pre")).to_contain_text("otters hold hands")

    page.keyboard.type("2j")
    expect(view.locator(".verdict")).to_contain_text("The cached prefix broke")
    expect(view.locator(".verdict")).to_contain_text("/clear")
    page.reload()
    expect(view.locator("h3")).to_have_text("Request 3")

    page.keyboard.type("3")
    page.locator("#plot").click(position={"x": 80, "y": 60})
    expect(view.locator("h3")).to_have_text("Request 1")
    view.get_by_text(re.compile(r"^event \d+$")).click()
    expect(view.locator("h3")).to_have_text("request_prepared")
    page.keyboard.type("c")
    expect(view.locator("h3")).to_have_text("model_asked")
    page.go_back()
    expect(view.locator("h3")).to_have_text("request_prepared")

    page.keyboard.type("+l0")
    page.locator("#timeline").click(position={"x": 88, "y": 30})
    expect(view.locator("h3")).to_have_text("log_started")

    page.keyboard.type("/OTTERS HOLD\n")
    expect(view.locator("mark").first).to_have_text("otters hold")
    page.keyboard.press("Enter")
    expect(page.locator("#chat .selected")).to_contain_text("read_file")

    page.keyboard.type("t?")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator("#help")).to_be_visible()


def test_text_from_a_user_a_model_and_a_file_stays_text(user, server, page):
    user.write("evil.txt", HOSTILE)
    calls = [Call("read_file", {"file_path": "evil.txt"}), Call("read_file", HOSTILE)]
    answer = f"{HOSTILE}\n\n[a](javascript:alert(1)) [b](file:///x) ![c]({server.url}/c.png)"
    server.script(Say(calls=calls, reasoning=HOSTILE), answer)
    user.run("-p", f"look {HOSTILE}")
    open_export(user, page)
    for summary in page.locator("#chat summary b").all():
        summary.click()
    for holder in (".user", ".answer", "details:has-text('evil.txt') > pre:last-child"):
        expect(page.locator(f"#chat {holder}").first).to_contain_text(HOSTILE)
    page.locator("#query").fill("onerror")
    page.keyboard.press("Escape")
    for key in "12345":
        page.keyboard.type(key)
        assert page.locator("img, main script, a:not([href^='#'])").count() == 0
    assert page.title() == f"troupe {user.session.id}"


def test_arguments_that_are_not_an_object_are_shown_as_written(user, server, page):
    server.script(Say(calls=[Call("read_file", '"notes.txt"'), Call("read_file", "42")]), "Oh.")
    user.run("-p", "look")
    open_export(user, page)
    expect(page.locator("#chat summary .grow")).to_have_text(['"notes.txt"', "42"])


def test_a_diff_marks_the_lines_that_changed(user, server, page):
    user.env["TROUPE_EFFICIENCY"] = "full"
    user.write_home("harness/mine.yaml", "body: |\n  One.\n  Two.\n  Same.\n  Two.")
    user.run("-p", "one")
    user.write_home("harness/mine.yaml", "body: |\n  One.\n  Same.\n  Two.\n  Three.")
    user.run("--resume", user.session.id, "-p", "two")
    open_export(user, page)
    page.keyboard.type("2")
    expect(page.locator("#view .removed")).to_have_text(["- Two."])
    expect(page.locator("#view .added")).to_have_text(["+ Three."])


def test_the_live_page_shows_a_new_turn_as_it_streams(user, server, page, inspecting):
    server.script("First answer.", Say("Half of it, then the *rest*.", hold_after_chars=16))
    with user.start() as session:
        session.stdin.write(b"one\n")
        session.stdin.flush()
        server.wait_for_requests(1)
        with inspecting() as address:
            page.goto(address)
            expect(page.locator("#status")).to_have_text("live")
            page.locator("#chat").get_by_text("request 1").click()
            expect(page.locator("#view h3")).to_have_text("Request 1")
            page.keyboard.type("G")

            session.stdin.write(b"two\n")
            session.stdin.close()
            expect(page.locator(".streaming")).to_contain_text("Half of it")
            expect(page.locator("#view h3")).to_have_text("Request 2")
            server.release()
            expect(page.locator("#chat em")).to_have_text("rest")
            expect(page.locator(".user")).to_have_text(["one", "two"])
            assert session.wait(20) == 0
            expect(page.locator("#status")).to_have_text("not running")
        expect(page.locator("#status")).to_have_text("disconnected")


def test_the_live_page_fetches_the_markdown_of_answers_in_the_middle(
    user, server, page, inspecting
):
    server.script(*(f"Answer *n{number}*" for number in range(25)))
    user.run(input="go\n" * 25)
    with inspecting() as address, page.expect_response(re.compile(r"prose/\d+")):
        page.goto(address)
        expect(page.locator("#chat em").get_by_text("n12", exact=True)).to_be_attached()


def test_a_request_without_a_count_is_plotted_on_the_scale_of_the_one_before(user, server, page):
    server.script(Say("One.", usage=Usage(input_tokens=9000)), Fail(400))
    user.env["TROUPE_EFFICIENCY"] = "full"
    user.run(input="one\ntwo\n", status=1)
    open_export(user, page)
    first, second = page.evaluate("[...session.requests.values()].map((r) => tokensOf(r).total)")
    assert first == 9000 < second < 9200
