import base64
import io
import os
import threading
import unicodedata

import pytest
import trio
from PIL import Image

from events.content import Source
from events.references import ReadingWanted, ReferencesRead
from events.session import NoticeRaised
from events.turns import CancelRequested, PromptRefused, PromptResolved
from store.memory.folder import Memory
from tests.kit.server import Call, Fail, Say
from tests.kit.server_http import Listener


def picture(format_name="PNG"):
    buffer = io.BytesIO()
    Image.new("RGB", (3, 2), "red").save(buffer, format_name)
    return buffer.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def notices(user, level):
    return [event.text for event in user.events(NoticeRaised) if event.level == level]


@pytest.fixture
def memory(user):
    return Memory(user.home.project(user.folder))


@pytest.fixture
def site():
    """A web server with a picture, and the ways in which getting one fails."""

    def answer(request, exchange):
        listener.requests.append(request)
        if request.path == "/slow.png":
            listener.asked.set()
            done.wait(30)
        pages = {
            "/chart.png": (200, {}, picture()),
            "/moved": (302, {"location": "/chart.png"}, b""),
            "/loop.png": (302, {"location": "/loop.png"}, b""),
            "/page": (200, {"content-type": "text/html"}, b"<p>"),
            "/huge.png": (200, {"content-length": 50_000_001}, b""),
        }
        exchange.send_whole(*pages.get(request.path, (404, {}, b"")))

    done, listener = threading.Event(), Listener(answer)
    listener.requests, listener.asked = [], threading.Event()
    listener.host = "{}:{}".format(*listener.address)
    yield listener
    done.set()
    listener.close()


async def say(user, *lines):
    async with user.live() as live:
        await live.say(*lines)


async def test_a_paste_expands_in_place_and_is_inert(user, memory):
    user.write("a.txt", "never sent")
    paste = memory.save_paste("see @a.txt\n/exit")
    await say(user, f"compare @{paste} with the last run")
    assert user.sent() == [
        ("user", f"compare\n--- @{paste} ---\nsee @a.txt\n/exit\nwith the last run")
    ]
    sources = [part.source for part in user.events(PromptResolved)[0].parts]
    typed, pasted = Source("typed", turn=1), Source("paste", paste, 1)
    assert sources == [typed, pasted, pasted, typed]
    assert notices(user, "info") == [f"attached @{paste} (16 B)"]


async def test_names_are_taken_as_people_type_them(user, memory):
    for name in ("a.txt", "two words.txt", "../x", unicodedata.normalize("NFD", "é.txt"), "d/f"):
        user.write(name, "A\n")
    user.write("wide.txt", "café\r\n".encode("utf-16"))
    memory.save("a.txt", "a file comes first")
    memory.save("d", "a folder does not")
    cases = {
        "(@a.txt).": "(\n--- @a.txt ---\nA\n).",
        "@a.txt:12 and @a.txt's end": "--- @a.txt:12 ---\nA\nand @a.txt's end",
        '@"two words.txt" @~/x': '--- @"two words.txt" ---\nA\n--- @~/x ---\nA\n',
        "@é.txt\nnext": "--- @é.txt ---\nA\nnext",
        "@wide.txt": "--- @wide.txt, read as utf-16-le ---\ncafé\n",
        "@d @d/f": "--- @d ---\na folder does not\n--- @d/f ---\nA\n",
    }
    await say(user, *cases)
    assert [text for role, text in user.sent() if role == "user"] == list(cases.values())


async def test_addresses_decorators_and_escapes_stay_without_a_warning(user):
    user.write("notes.txt", "never sent")
    text = r"ask pat@example.org about @dataclass in @acme/widgets; also \@notes.txt `@notes.txt`"
    await say(user, text)
    assert user.sent() == [("user", text)]
    assert not user.events(NoticeRaised)


async def test_a_miss_stays_in_the_text_with_a_warning(user):
    user.write("data.bin", bytes(range(256)))
    user.write("broken.png", "not a picture")
    os.mkfifo(user.folder / "pipe")
    text = "@gone.txt, @paste:0123abcd @data.bin @broken.png @pipe"
    await say(user, text)
    assert user.sent() == [("user", text)]
    assert notices(user, "warning") == [
        "@gone.txt was not attached: there is no such file.",
        "@paste:0123abcd was not attached: this folder's memory has no such paste.",
        "@data.bin was not attached: it holds binary data.",
        "@broken.png was not attached: it is damaged, or not an image.",
        "@pipe was not attached: it is not a regular file.",
    ]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("@big.txt", "16 MB"),
        ("@big.mp4", "50 MB"),
        ("@long.txt", "4k-token window"),
        ("word " * 4000, "4k-token window"),
    ],
    ids=["text", "attachment", "window", "typed"],
)
async def test_what_is_over_a_limit_is_refused_and_handed_back(user, server, text, limit):
    server.window_tokens = 4000
    os.truncate(user.write("big.txt", ""), 16_000_001)
    os.truncate(user.write("big.mp4", ""), 50_000_001)
    user.write("long.txt", "word " * 4000)
    await say(user, text, "hi")
    [refused] = user.events(PromptRefused)
    assert refused.text == text and limit in refused.reason
    assert len(server.requests) == 1 and user.sent() == [("user", "hi")]


async def test_every_kind_of_attachment_goes_at_once(user):
    user.write("a.BMP", picture("BMP"))
    for name in ("b.pdf", "c.mp3", "d.wav", "e.mp4"):
        user.write(name, name)
    await say(user, text := "see @a.BMP @b.pdf @c.mp3 @d.wav @e.mp4 now")
    pdf = {"filename": "b.pdf", "file_data": f"data:application/pdf;base64,{encoded(b'b.pdf')}"}
    assert [block[block["type"]] for block in user.sent()[0][1]] == [
        text,
        {"url": f"data:image/png;base64,{encoded(picture())}"},
        pdf,
        {"data": encoded(b"c.mp3"), "format": "mp3"},
        {"data": encoded(b"d.wav"), "format": "wav"},
        {"data": encoded(b"e.mp4")},
    ]


async def test_ollama_gets_what_its_capabilities_allow(user, server):
    user.env |= {"TROUPE_MODEL": "ollama/test-model", "TROUPE_BASE_URL": server.url}
    server.models["test-model"].append("vision")
    user.write("a.png", picture())
    user.write("b.pdf", "pdf")
    await say(user, "@b.pdf", "@a.png")
    assert "cannot take PDFs" in user.events(PromptRefused)[0].reason
    assert server.requests[0].json["messages"][-1]["images"] == [encoded(picture())]


async def test_a_model_without_vision_gets_no_image(user, server):
    server.window_tokens = None
    server.pages["/props"] = {
        "default_generation_settings": {"n_ctx": 8192},
        "modalities": {"vision": False, "audio": True},
    }
    user.write("a.png", picture())
    server.script(Say(calls=[Call("read_file", {"file_path": "a.png"})]))
    await say(user, "@a.png", "read it")
    assert "cannot take images" in user.events(PromptRefused)[0].reason
    assert "You have not seen it" in user.sent()[-1][1]


async def test_read_file_shows_an_image(user, server):
    user.write("a.tiff", picture("TIFF"))
    server.script(Say(calls=[Call("read_file", {"file_path": "a.tiff"})]))
    await say(user, "read it")
    (_, result), (_, [block]) = user.sent()[-2:]
    assert result == "[a.tiff: image, 3×2]"
    assert block["image_url"]["url"].endswith(encoded(picture()))


async def test_an_attachment_that_the_server_refused_is_not_sent_again(user, server):
    user.write("a.pdf", "pdf")
    server.script(Fail(400, "unsupported content type"))
    await say(user, "@a.pdf", "never mind")
    assert "a.pdf is left out" in user.sent()[0][1]


async def test_an_image_url_is_downloaded_and_its_credentials_go_no_further(user, server, site):
    await say(user, f"see @http://pat:sesame@{site.host}/moved?token=sesame.")
    text, image = user.sent()[0][1]
    assert text["text"] == f"see @http://{site.host}/moved."
    assert image["image_url"]["url"].endswith(encoded(picture()))
    assert site.requests[0].headers["authorization"] == f"Basic {encoded(b'pat:sesame')}"
    assert "sesame" not in repr(user.events(ReferencesRead))


async def test_a_failed_download_says_why(user, site):
    urls = [f"@http://{site.host}/{path}" for path in ("gone.png", "page", "loop.png", "huge.png")]
    await say(user, *urls)
    assert [warning.partition("attached: ")[2] for warning in notices(user, "warning")] == [
        "the server answered 404.",
        "it is not an image.",
        "it redirects more than 5 times.",
    ]
    assert "50 MB" in user.events(PromptRefused)[0].reason


async def test_a_cancel_ends_a_download_and_a_late_result_is_dropped(user, server, site):
    async with user.live() as live:
        live.submit(f"@http://{site.host}/slow.png")
        wanted = await live.until(ReadingWanted)
        assert await trio.to_thread.run_sync(site.asked.wait, 30)
        live.post(CancelRequested())
        await live.idle()
        live.submit("@gone.txt")
        live.post(ReferencesRead(wanted.expansion, refusal="late"))
        await live.idle()
    assert not user.events(PromptRefused) and len(server.requests) == 1


async def test_without_a_model_the_prompt_is_handed_back(user):
    user.env["TROUPE_MODEL"] = "nobody/model"
    await say(user, "@a.txt", "@b.txt")
    assert ["Unknown provider" in event.reason for event in user.events(PromptRefused)] == [
        True
    ] * 2


def test_misses_past_the_fifth_are_counted(user):
    told = user.run("-p", " ".join(f"@gone{number}.md" for number in range(8))).err
    assert told.count("there is no such file") == 5 and "3 more were not attached" in told


async def test_an_attached_file_counts_as_read_until_it_changes(user, server):
    user.env["TROUPE_PERMISSION"] = "workspace-write"
    names = "a.txt", "changed.txt", "refused.txt"
    paths = [user.write(name, "old\r\n") for name in names]
    (user.folder / "link.txt").symlink_to("a.txt")
    user.write("huge.txt", "word " * 400_000)
    writes = [Call("write_file", {"file_path": name, "content": "new\n"}) for name in names]
    server.script("Seen.", Say(calls=writes), "Done.")
    async with user.live() as live:
        await live.say("@refused.txt @huge.txt", "see @link.txt and @changed.txt")
        user.write("changed.txt", "mine")
        await live.say("replace them")
    assert [path.read_bytes() for path in paths] == [b"new\r\n", b"mine", b"old\r\n"]
