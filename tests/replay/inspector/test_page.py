"""The page in real browsers. A new tab is slow, so a test covers a whole job."""

import json
import re
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from replay.inspector.live import LiveSession
from replay.inspector.server import Inspector
from tests.kit.sandbox import needs_sandbox
from tests.kit.server_steps import Say
from tests.replay.inspector import stories
from tests.replay.inspector.stories import COLUMNS, HOSTILE, inspecting_as

either_way = pytest.mark.parametrize("way", ["file", "live"])


def story(play):
    @pytest.fixture(scope="session")
    def fixture(tmp_path_factory):
        with stories.recorded(tmp_path_factory.mktemp(play.__name__), play) as user:
            yield user

    return fixture


ordinary, troubled, busy = story(stories.ordinary), story(stories.troubled), story(stories.busy)


def search(page, text):
    page.locator("#query").fill(text)
    expect(page.locator(".sent")).not_to_contain_text("Searching")


def test_c_leads_from_a_result_to_its_prompt(ordinary, page):
    page.goto(ordinary.addresses["file"])
    page.locator("#chat summary", has_text="people.jsonl").locator("b").click()
    page.keyboard.type("4")
    expect(page.locator(".trail a")).to_have_text(["call", "reply", "request", "prompt"])
    walked = [page.locator("#view h3").inner_text()]
    while walked[-1] != "line_submitted" and len(walked) < 20:
        page.keyboard.type("c")
        walked.append(page.locator("#view h3").inner_text())
    landmarks = ["tool_finished", "tool_started", "reply_completed", "request_prepared"]
    assert [name for name in walked if name in landmarks] == landmarks
    expect(page.locator(".event pre")).to_contain_text("what do otters do?")
    page.go_back()
    expect(page.locator("#view h3")).to_have_text("turn_started")


def test_every_pane_key_and_the_url_follow_one_selection(ordinary, page):
    def on_turn(number):
        expect(page.locator("#view .head")).to_contain_text(f"turn {number} ·")
        expect(page.locator("#chat .selected")).to_be_in_viewport()
        assert page.evaluate("session.turns.filter((t) => t.seq <= place.event).length") == number
        assert page.evaluate("timeline.range[0] <= selectedEvent().at")
        assert page.evaluate("timeline.range[1] >= selectedEvent().at")

    page.goto(ordinary.addresses["file"])
    page.keyboard.type("n")
    on_turn(2)
    page.keyboard.type("nnp+++4j1")
    on_turn(3)
    page.keyboard.type("j")
    on_turn(4)
    zoom, address = page.evaluate("timeline.range"), page.url
    page.reload()
    on_turn(4)
    assert page.evaluate("timeline.range") == zoom and "zoom=" in address

    page.evaluate("byId('chat').scrollTop = 0")
    on_turn(1)
    page.locator("#chat").get_by_text("request 2").click()
    expect(page.locator("#view h3")).to_have_text("Request 2")
    page.go_back()
    expect(page.locator("#view h3")).to_have_text("Request 1")

    page.keyboard.type("0")
    page.locator("#timeline").click(position={"x": 104, "y": 30})
    expect(page.locator("#view h3")).to_have_text("log_started")
    page.keyboard.type("t?")
    expect(page.locator("html")).to_have_attribute("data-theme", re.compile("dark|light"))
    expect(page.locator("#help")).to_be_visible()


@either_way
def test_search_and_diff_give_the_audit_s_answers(ordinary, page, way):
    page.goto(ordinary.addresses[way])
    for text in ("Zoë MÜLLER", "memo.txt", "hold paws", "kelp budget "):
        found = ordinary.call("audit", "--grep", text.strip(), "--ignore-case", status=None).out
        search(page, text)
        if sent := re.search(r"requests  (.*)", found):
            expect(page.locator(".sent")).to_contain_text(f"requests: {sent[1]}.")
        else:
            expect(page.locator(".sent")).to_contain_text("Not found in 7 requests")
            page.keyboard.press("Enter")
            expect(page.locator("#chat .selected mark")).to_have_text(["hold", " paws"])
    hit = page.locator("#view .row", has_text="requests 3-6")
    hit.click()
    expect(page.locator("#view h3")).to_have_text("Request 4")
    expect(page.locator("#view details[open] pre mark")).to_have_text("kelp budget")
    expect(page.locator("#view details[open] pre mark")).to_be_in_viewport()
    page.go_back()
    expect(hit).to_have_class(re.compile("selected"))

    search(page, "e")
    listed = page.locator("#view .scroll")
    listed.evaluate("(list) => (list.scrollTop = 2400)")
    page.wait_for_function("() => views.get('search').top === 2400")
    box = listed.bounding_box()
    page.mouse.click(box["x"] + 200, box["y"] + 100)
    expect(page.locator("#view h3")).to_be_visible()
    page.go_back()
    expect(page.locator("#view .row.selected")).to_be_in_viewport()
    assert listed.evaluate("(list) => list.scrollTop") == 2400

    for first, second in ((5, 6), (2, 7)):
        page.goto(f"{ordinary.addresses[way]}#view=diff&request={second}&against={first}")
        audit = ordinary.call("audit", "--diff", first, second).out
        for words in re.findall(r"  (?:where|cause)  (.*)", audit) or [audit]:
            expect(page.locator("#view .verdict")).to_contain_text(words)
        headings = re.findall(r"(?m)^(?:added|removed|changed) (.*)", audit)
        expect(page.locator("#view summary b")).to_have_text(headings)


def test_a_small_window_is_readable_and_the_plot_has_its_figures(ordinary, page):
    page.set_viewport_size({"width": 800, "height": 700})
    page.goto(ordinary.addresses["file"] + "#request=2")
    expect(page.locator("#view h4").first).to_be_in_viewport()
    for pane in page.locator(".scroll").all():
        assert pane.bounding_box()["height"] > 300
    expect(page.locator("#chat .answer").first).to_contain_text("the guide (docs/guide.md)")
    assert page.locator("#chat th", has_text=COLUMNS[0]).bounding_box()["height"] < 30
    expect(page.locator("#chat summary", has_text="memo.txt")).to_have_count(1)
    page.locator("#section-tools").click()
    expect(page.locator("#view summary", has_text="read_file schema")).to_be_attached()
    page.keyboard.type("z3")
    assert page.locator("#timeline").bounding_box()["height"] > 100

    # No one request has both.
    expect(page.locator(".head .legend")).to_contain_text(re.compile("files and.*tool results"))
    rows = map(json.loads, ordinary.call("audit", "--json").out.splitlines())
    counts = [row["input_tokens"] for row in rows]
    for holder in (".totals", "#totals"):
        expect(page.locator(holder)).to_contain_text(f"{sum(counts):,} tokens in")
    page.locator(".plot canvas").hover(position={"x": 70, "y": 60})
    expect(page.locator(".tip")).to_contain_text(f"{counts[0]:,} tokens in")
    page.locator(".plot canvas").click(position={"x": 70, "y": 60})
    expect(page.locator("#view h3")).to_have_text("Request 1")


def test_failures_look_like_failures_and_text_stays_text(troubled, page):
    page.set_viewport_size({"width": 1280, "height": 2400})
    page.goto(troubled.addresses["file"])
    chat = page.locator("#chat")
    for text, why in (("Ran out of", "cut off"), ("Not allo", "filter"), ("Half of", "dropped")):
        expect(chat.locator(".broken", has_text=text).locator(".bad")).to_contain_text(why)
    expect(chat.locator(".broken .bad", has_text="empty").first).to_be_attached()
    expect(chat.locator(".broken", has_text="Killed in the")).to_be_attached()
    for words in ("The compaction failed", "The log ends here", "Retrying", "gone.txt"):
        expect(chat.locator(":is(.error, .warning)", has_text=words).first).to_be_attached()
    expect(chat.locator(".user", has_text="/model compat/other")).to_be_attached()
    expect(chat.locator(".mark", has_text="Model: compat/other")).to_be_attached()

    estimate = re.compile(r"about [\d,]+ tokens in \(estimated\)")
    [of_request] = estimate.findall(page.locator(".usage").inner_text())
    [of_session] = estimate.findall(page.locator("#totals").text_content())
    page.keyboard.type("3")
    expect(page.locator(".usage")).to_contain_text(of_request)
    expect(page.locator(".totals")).to_contain_text(of_session)
    expect(page.locator("header")).not_to_contain_text("cached")

    expect(chat.locator("summary .grow").nth(3)).to_have_text("42")
    chat.locator("summary", has_text="evil.txt").locator("b").click()
    for holder in (".user", ".answer", "details[open] > pre:last-child"):
        expect(chat.locator(holder).first).to_contain_text(HOSTILE)
    search(page, "onerror")
    page.keyboard.press("Escape")
    for key in "123456":
        page.keyboard.type(key)
        assert page.locator("img, main script, main a:not([href^='#'])").count() == 0
    assert page.title() == f"troupe {troubled.session.id}"

    page.goto(troubled.addresses["file"] + "#request=7")
    expect(page.locator("#view .head summary")).to_contain_text("3 tool calls of the turns")


@needs_sandbox
def test_sub_agents_files_connections_and_hooks(busy, page):
    page.goto(busy.addresses["live"])
    assert page.evaluate("timeline.lanes.slice(-2).map((lane) => lane.name)") == [
        "explore #1",
        "explore #2",
    ]
    page.locator("#chat summary", has_text="Look at the tries").get_by_text("explore #").click()
    expect(page.locator("#chat .answer")).to_contain_text(["There are three."])
    page.locator("#chat .answer").click()
    page.keyboard.type("4")
    expect(page.locator(".trail a").last).to_have_text("prompt")
    page.locator("#agent").select_option("0")
    expect(page.locator("#chat .selected")).to_contain_text("Look at the tries")

    page.keyboard.type("6")
    view = page.locator("#view")
    expect(view.locator("summary", has_text="PreToolUse")).to_contain_text("blocked")
    expect(view.locator("summary", has_text="a.test:80")).to_contain_text("refused")
    view.locator("summary", has_text="1 file: count.txt").click()
    expect(view.locator(".added")).to_have_text("+42nd")
    expect(view.locator(".removed")).to_have_text("-41")
    assert "42nd" not in (busy.folder / "session.html").read_text()


@contextmanager
def served_with_faults(user):
    """A live page, and a list. While the list has a path, requests for that path fail."""
    live, failing = LiveSession(user.session, {}), []

    def answer(path):
        reply = live.answer(path)
        if any(map(path.startswith, failing)):
            raise TimeoutError
        return reply

    with Inspector(answer) as inspector:
        threading.Thread(target=inspector.serve_forever, args=(0.02,), daemon=True).start()
        yield inspector.address, failing
        inspector.shutdown()


def test_a_live_page_reconnects_and_leaves_the_reader_s_place_alone(user, server, page):
    def say(line):
        session.stdin.write(f"{line}\n".encode())
        session.stdin.flush()

    server.script(*(f"Answer *n{number}*" for number in range(25)))
    server.script(Say("Half of it, then the *rest*.", hold_after_chars=16), "Second.", "Third.")
    with user.start() as session:
        say("\n".join(["go"] * 25 + ["hold"]))
        server.wait_for_requests(26)
        with served_with_faults(user) as (address, failing):
            page.goto(address)
            expect(page.locator(".streaming")).to_contain_text("Half of it")
            expect(page.locator("#view h3")).to_have_text("Request 26")
            page.locator("#view summary", has_text="typed text").first.click()

            failing.append("")
            server.release()
            expect(page.locator("#status")).to_have_text("reconnecting")
            failing.clear()
            expect(page.locator("#status")).to_have_text("live")
            say("next")
            expect(page.locator("#totals")).to_contain_text("27 requests")
            expect(page.locator("#view h3")).to_have_text("Request 26")
            expect(page.locator("#view details[open] pre")).to_have_text("go")

            search(page, "n12")  # Only the first and the last answers come parsed.
            page.keyboard.press("Enter")
            expect(page.locator("#chat .selected em mark")).to_have_text("n12")
            search(page, "walrus")
            expect(page.locator(".count")).to_have_text("0 results")
            say("a walrus")
            expect(page.locator(".sent")).to_have_text("Sent in 1 of 28 requests: 28.")
            session.stdin.close()
            expect(page.locator("#status")).to_have_text("not running")


def test_all_opens_on_the_audit_s_report_and_leads_into_a_session(ordinary, page):
    rows = map(json.loads, ordinary.call("audit", "--all", "--json").out.splitlines())
    [total] = (row for row in rows if row["type"] == "total")
    with inspecting_as(ordinary, "--all", "--since", "1d") as address:
        page.goto(address)
        for holder in ("#totals", "#model", "#destination", "#folder", "#sessions"):
            expect(page.locator(holder)).to_contain_text(f"{total['input_tokens']:,}")
        page.locator("#measure").select_option("requests")
        expect(page.locator("#day h2")).to_have_text("By day: requests")
        page.locator(".plot canvas").hover(position={"x": 70, "y": 60})
        expect(page.locator(".tip")).to_contain_text("requests: ")
        for name in ("secrets", "files"):
            page.locator(f"#{name} button").click()
        expect(page.locator("#secrets b")).to_have_text("0 finds.")
        page.locator("#files tr", has_text="memo.txt").get_by_text("request 3").click()
        expect(page.locator("#view h3")).to_have_text("Request 3")
        page.get_by_text("All sessions").click()
        expect(page.locator("#scope")).to_contain_text("1 session")
