import io
import json
import os
import re

import pytest
from msgspec.structs import replace

from actors.tools.base import Denied, ToolError
from actors.tools.files import EDITABLE_BYTES
from events.tools import ToolReturned
from store.config.deny import DenyList
from store.config.secrets import Secrets
from tests.actors.tools.bench import Bench
from tests.kit.server import Call, Say


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "work")


async def test_a_guessed_encoding_is_named_and_an_edit_keeps_it(bench):
    text = "name,city\nŁukasz,Warszawa\n"
    path = bench.put("a.csv", text.encode("cp1250"))
    output = await bench.call("read_file", file_path="a.csv")
    assert output.text == "[a.csv, read as cp1250]\n1\tname,city\n2\tŁukasz,Warszawa\n"
    assert output.summary == "2 lines, read as cp1250"
    await bench.call("edit_file", file_path="a.csv", old_string="Warszawa", new_string="Łódź")
    assert path.read_bytes() == text.replace("Warszawa", "Łódź").encode("cp1250")


async def test_following_the_notes_reads_every_line_once(bench):
    text = "".join(f"line {number} 東京\n" for number in range(3000))
    bench.put("a", text.replace("\n", "\r\n").encode("utf-16"))
    pages, offset = [], 1
    while offset:
        page = (await bench.call("read_file", file_path="a", offset=offset)).text
        assert len(page.encode()) < 14_200
        heading, _, page = page.partition("\n")
        assert heading == "[a, read as utf-16-le]"
        note = re.search(r"\[Lines \d+-\d+ of 3000\.(?: Read on with offset=(\d+)\.)?\]$", page)
        pages.append(page[: note.start()])
        offset = note[1]
    numbered = [f"{number}\t{line}" for number, line in enumerate(text.splitlines(True), 1)]
    assert len(pages) > 1 and "".join(pages) == "".join(numbered)


async def test_following_the_notes_reads_all_of_a_long_line(bench):
    line = "".join(f"{number}é " for number in range(9000))
    bench.put("a", f"{line}\nend")
    read, column = "", 1
    while column:
        page = (await bench.call("read_file", file_path="a", column=column)).text
        read += page.split("\n")[0].removeprefix("1\t")
        note = re.search(r"of 2\. Line 1 is cut.*offset=1, column=(\d+)", page)
        column = note and note[1]
    assert read == line and page.endswith("2\tend")


def notebook(**options):
    plot = {"data": {"image/png": "iVBOR" * 12_000, "text/plain": ["<Figure>"]}}
    error = {"ename": "KeyError", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'x'"]}
    source = ['name = "Zoë"\n', "plot(name)"]
    cells = [
        {"cell_type": "markdown", "source": ["# Title"]},
        {"cell_type": "code", "source": source, "outputs": [plot, error]},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, **options)


@pytest.mark.parametrize("options", [{"indent": 1, "ensure_ascii": False}, {}])
async def test_a_notebook_is_read_and_edited_as_cells(bench, options):
    path = bench.put("a.ipynb", notebook(**options))
    text = (await bench.call("read_file", file_path="a.ipynb")).text
    assert re.sub(r"(?m)^\d+\t", "", text).splitlines()[1:] == [
        *("[Cell 1, markdown]", "# Title", "[Cell 2, code]", 'name = "Zoë"', "plot(name)"),
        *("[Output; not shown: image/png]", "<Figure>", "[Output]", "KeyError: 'x'"),
    ]
    edits = [{"old": '"Zoë"\nplot', "new": '"Al"\ndraw'}, {"old": "Title", "new": '"A"\nB'}]
    await bench.call("edit_file", file_path="a.ipynb", edits=edits)
    sources = [cell["source"] for cell in json.loads(path.read_text())["cells"]]
    assert sources == [['# "A"\n', "B"], ['name = "Al"\n', "draw(name)"]]
    with pytest.raises(ToolError, match="is a notebook"):
        await bench.call("write_file", file_path="a.ipynb", content=text)


def pdf(*pages, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def entries(**given):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in given.items()})

    writer, file = PdfWriter(), io.BytesIO()
    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(200, 200), DecodedStreamObject()
        content.set_data(f"BT /F1 9 Tf 9 99 Td ({text}) Tj ET".encode())
        page.update(entries(Resources=entries(Font=entries(F1=font))))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


async def test_a_pdf_is_read_as_masked_text_and_never_replaced(bench):
    bench.context = replace(bench.context, secrets=Secrets({"A_KEY": "made-up-value"}))
    bench.put("a.pdf", pdf("Total: 12", "", "made-up-value"))
    assert (await bench.call("read_file", file_path="a.pdf")).text == (
        "[a.pdf, the text of a PDF]\n1\t[Page 1 of 3]\n2\tTotal: 12\n3\t[Page 2 of 3]\n"
        "4\t[No text]\n5\t[Page 3 of 3]\n6\t[masked:A_KEY]\n"
    )
    assert not bench.seen
    unreadable = {"a scan": pdf(""), "password": pdf("x", password="y"), "as a PDF": pdf("x")[:99]}
    for problem, data in unreadable.items():
        bench.put("a.pdf", data)
        with pytest.raises(ToolError, match=problem):
            await bench.call("read_file", file_path="a.pdf")


SHOT = "cafe\u0301/Shot 9.41\u202fPM \u2013 Al\u2019s.txt"
TYPED = "café/Shot 9.41 PM - Al's.txt"


@pytest.mark.parametrize("name", [TYPED, f'"{TYPED}"', f"/{TYPED}", f"@{TYPED}", TYPED.upper()])
async def test_the_only_file_that_looks_the_same_is_used_unless_it_is_denied(bench, name):
    path = bench.put(SHOT, "one")
    assert (await bench.call("read_file", file_path=name)).text.endswith(f"{SHOT}]\n1\tone")
    await bench.call("edit_file", file_path=name, old_string="one", new_string="two")
    assert path.read_text() == "two"
    bench.context = replace(bench.context, deny_list=DenyList([SHOT], bench.folder, ""))
    for tool, more in {"read_file": {}, "edit_file": {"old": "x", "new": "y"}}.items():
        with pytest.raises(Denied):
            await bench.call(tool, file_path=name, **more)


@pytest.mark.parametrize(
    ("tool", "more"), [("write_file", {"content": "x"}), ("edit_file", {"old": "", "new": "x"})]
)
async def test_a_new_file_goes_in_the_folder_that_looks_the_same(bench, tool, more):
    folder = bench.put(SHOT, "").parent
    await bench.call(tool, file_path="café/new", **more)
    assert (folder / "new").read_text() == "x"


async def test_there_is_no_guess_between_two_names(bench):
    bench.put("a\u2013b.txt", "")
    bench.put("a\u2014b.txt", "")
    bench.put("src/main.py", "")
    with pytest.raises(ToolError, match="does not exist"):
        await bench.call("read_file", file_path="a-b.txt")
    with pytest.raises(ToolError, match=r"Did you mean src/main\.py\?"):
        await bench.call("read_file", file_path="path/to/main.py")


async def test_a_made_up_name_gets_the_names_in_a_small_folder(bench):
    bench.put("src/main.py", "")
    with pytest.raises(ToolError, match=r"The working folder holds src, src/main\.py\.$"):
        await bench.call("read_file", file_path="invented.txt")
    for number in range(20):
        bench.put(f"{number}.c", "")
    with pytest.raises(ToolError, match="Use list_files"):
        await bench.call("read_file", file_path="invented.txt")


async def test_the_user_can_name_a_file_as_it_looks(user, server):
    user.write(SHOT, "needle")
    async with user.live() as live:
        await live.say(f'see @"{TYPED}"')
    assert b"needle" in server.requests[-1].body


async def test_a_huge_file_is_read_past_a_huge_line(bench):
    bench.put("a", b"x" * EDITABLE_BYTES + b"\ntwo\nthree\n")
    assert "Line 1 is cut" in (await bench.call("read_file", file_path="a")).text
    output = await bench.call("read_file", file_path="a", offset=2, limit=1)
    assert output.text == "2\ttwo\n[Lines 2-2 of 3. Read on with offset=3.]"


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("missing", "does not exist"),
        (".", "is a folder"),
        ("fifo", "not a regular file"),
        ("/dev/null", "not a regular file"),
        ("binary", "not a text file"),
        ("loop", "symbolic links"),
        ("short", "past the end: 1 line"),
        ("a\0", "NUL"),
    ],
)
async def test_refusals_name_the_cause(bench, name, problem):
    os.mkfifo(bench.folder / "fifo")
    (bench.folder / "loop").symlink_to("loop")
    bench.put("binary", bytes(range(256)))
    bench.put("short", "one\n")
    with pytest.raises(ToolError, match=problem):
        await bench.call("read_file", file_path=name, offset=2)


async def test_a_link_is_judged_by_its_target_and_cannot_move_after_approval(bench):
    path = bench.put("a", "mine")
    plan = await bench.inspect("read_file", file_path="a")
    path.unlink()
    path.symlink_to(bench.put("../outside", "other"))
    assert plan.inside and not (await bench.inspect("read_file", file_path="a")).inside
    with pytest.raises(ToolError, match="another place"):
        await bench.call("read_file", plan, file_path="a")


async def test_a_page_fits_a_small_window_so_that_no_line_is_lost(user, server):
    server.window_tokens = 8192
    user.write("long.txt", "".join(f"line {number}\n" for number in range(1, 5000)))
    server.script(Say(calls=[Call("read_file", {"file_path": "long.txt"})]))
    async with user.live() as live:
        await live.say("read it")
    [returned] = user.events(ToolReturned)
    *lines, note = user.session.blobs.get_text(returned.content).split("\n")
    assert lines == [f"{number}\tline {number}" for number in range(1, len(lines) + 1)]
    assert f"offset={len(lines) + 1}" in note
