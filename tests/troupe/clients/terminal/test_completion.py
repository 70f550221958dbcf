import pytest

from actors.terminal.line.buffer import Buffer
from store.memory.folder import Memory
from troupe.clients.terminal.completion import Completer


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("/perm", "/permission "),
        ("/permission w", "/permission workspace-write "),
        ("/model to", "/model tool "),
        ("/model tool ", "/model tool set "),
        ("/model tool set autok", "/model tool set autokill "),
        ("/model autok", "/model tool set autokill "),
        ("/model TOOL  s", "/model tool set "),
        ("/model oll", "/model ollama/"),
        ("/theme so", "/theme solar "),
        ("/dep", "/deploy "),
        ("see @parser", "see @src/parser.py "),
        ("see @srprs", "see @src/parser.py "),
        ("@two", '@"two words.txt" '),
        ('@"two w', '@"two words.txt" '),
        ("@sr", "@src/"),
        ("@src/", "@src/parser.py "),
        ("@rele", "@release-notes "),
        ("@~/work/tw", '@"~/work/two words.txt" '),
        ("@build/o", "@build/out.bin "),
        ("@out.bin", None),
        ("me@src", None),
    ],
)
async def test_tab_completes(tmp_path, typed, completed):
    folder = tmp_path / "work"
    for name in ("src/parser.py", "two words.txt", "build/out.bin", ".gitignore"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("build/\n")
    memory = Memory(tmp_path / "project")
    memory.save("release-notes", "Fridays")
    completer = Completer(folder, memory, {"HOME": str(tmp_path)})
    completer.offered |= {"theme": ("solar",), "": ("deploy",), "model": ("ollama/",)}
    menu = await completer.menu(Buffer.of_text(typed))
    assert (menu and menu.shared().text) == completed
