"""The manual, checked against the code."""

import re
import shlex
import subprocess

import pytest

from actors.base import answers
from actors.commands import general as commands
from actors.tools import read_file
from actors.tools.table import TOOLS
from events.commands import COMMANDS
from events.turns import TurnFinished
from tests.docs import protocol, reference
from tests.formats.test_corpus import CORPUS, opened
from tests.kit.server import Call, Say
from troupe.arguments import build_parser

ROOT = reference.PAGE.parents[1]
PAGES = sorted([ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/**/*.md")])


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"
    assert reference.ARCHITECTURE.read_text() == reference.architecture_page()


def test_the_table_of_events_names_the_actor_of_every_recorded_decision():
    records = (record for path in CORPUS for record in opened(path).reader().records())
    decided = {(record.event.type_name(), record.actor) for record in records if record.cause}
    speakers = protocol.speakers()
    assert len(decided) > 80
    assert [(name, actor) for name, actor in decided if actor not in speakers[name]] == []


def test_the_architecture_page_s_turn_is_the_one_that_is_logged(user, server):
    user.write("a.txt", "a")
    server.script(
        Say(calls=[Call("read_file", {"file_path": "a.txt"})]), Say("done", chunk_chars=9)
    )
    user.run(input="/history\nread a.txt\n")
    logged = [f"{r.actor} {r.event.type_name()}" for r in user.session.reader().records()]
    logged = [line for line in logged if "checkpoint_taken" not in line]  # It has no fixed place.
    diagram = reference.ARCHITECTURE.read_text().partition("## One turn")[2].split("```")[1]
    drawn = [" ".join(found) for found in re.findall(r"(?m)^[●│ ] +(\w+) +(\w+_\w+)", diagram)]
    assert logged[-len(drawn) - 2 : -2] == drawn and drawn[0] == "input line_submitted"


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}


def test_every_page_that_a_message_names_exists():
    packages = ("actors", "events", "harness", "replay", "store", "troupe")
    source = "".join(path.read_text() for name in packages for path in (ROOT / name).rglob("*.py"))
    named = re.findall(r"\bdocs/[\w/-]+\.md", source)
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_make_alone_lists_every_other_target():
    phony = re.search(r"(?s)\.PHONY:(.*?)\n\n", (ROOT / "Makefile").read_text())[1]
    listing = subprocess.check_output(["make"], cwd=ROOT, text=True)
    listed = re.findall(r"(?m)^make ([a-z-]+) +\w", listing)
    assert sorted([*listed, "help"]) == sorted(re.findall(r"[a-z-]+", phony))


def test_every_command_line_in_a_code_block_parses():
    blocks = (
        block
        for page in PAGES
        for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.DOTALL)
    )
    lines = [
        line
        for block in blocks
        for line in re.findall(r"(?m)(?:^|\$ |\| )troupe( [^|<>\n]*|$)", block.replace("\\\n", ""))
    ]
    assert len(lines) > 15
    for line in lines:
        try:
            build_parser().parse_args(shlex.split(line, comments=True))
        except SystemExit:
            pytest.fail(f"troupe{line}")


def test_every_slash_command_is_explained_outside_the_reference():
    manual = "".join(page.read_text() for page in PAGES if page != reference.PAGE)
    assert [name for name in COMMANDS if f"/{name}" not in manual] == []


def test_bash_completes_commands_and_options(user):
    script = user.run("completion", "bash").out
    for words, wanted in ("troupe au", "audit"), ("troupe audit --gr", "--grep"):
        ask = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _shtab_troupe; echo $COMPREPLY"
        done = subprocess.run(["bash", "-c", f"{script}\n{ask}"], capture_output=True, text=True)
        assert done.stdout.strip() == wanted


async def test_the_architecture_page_s_actor_and_tool_work(user, server, monkeypatch):
    names = {**vars(read_file), **vars(commands), "TurnFinished": TurnFinished, "answers": answers}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    ):
        exec(block, names)
    monkeypatch.setitem(TOOLS, "file_size", names["FileSize"]())
    monkeypatch.setattr("actors.tools.table.BUILT_IN", tuple(TOOLS.values()))
    monkeypatch.setattr("actors.tools.catalog.parsed_once", lambda _, __, parse, ___: parse())
    monkeypatch.setitem(COMMANDS, "turns", COMMANDS["help"])
    user.write("a", "abc")
    user.expects_damage = True  # Today's cast lacks the new actor.
    server.script(Say(calls=[Call("file_size", {"file_path": "a"})]))
    async with user.live(stand_ins=[names["TurnCounter"]]) as live:
        await live.say("go")
        assert await live.command("/turns") == "1 so far"
    assert user.sent()[-1] == ("tool", "3 bytes")
