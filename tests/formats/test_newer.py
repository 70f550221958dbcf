"""What a later troupe might write is refused by name, and left as it is."""

import zipfile

import pytest

from actors.terminal.theme import load_theme
from harness.loader import lay_over
from store.config.settings import file_layer, save_setting
from store.errors import TroupeError
from store.history import History
from store.memory.folder import Memory


def make_newer(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    return path.read_bytes()


def refusal(user, name):
    return user.run("--resume", name, "-p", "hi", status=1).err


def test_a_newer_log(veteran):
    newer = make_newer(veteran.session.log, b'"format":1', b'"format":2')
    assert "Upgrade troupe" in refusal(veteran, veteran.session.id)
    assert veteran.session.log.read_bytes() == newer


def test_a_newer_saved_session(veteran):
    make_newer(veteran.folder / "sessions/sample.json", b'"version": 1', b'"version": 2')
    assert "Upgrade troupe" in refusal(veteran, "sample")


def test_a_newer_bundle(veteran):
    with zipfile.ZipFile(veteran.folder / "newer.troupe", "w") as bundle:
        bundle.writestr("bundle.json", '{"format": "troupe-bundle", "version": 2}')
        bundle.writestr("something-new", "")
    assert "Upgrade troupe" in refusal(veteran, "newer.troupe")


def test_a_newer_memory(veteran):
    log = veteran.home.project(veteran.folder) / "memory.jsonl"
    newer = make_newer(log, b'"format":1', b'"format":2')
    with pytest.raises(TroupeError, match="Upgrade troupe"):
        Memory(log.parent).save("key", "text")
    assert log.read_bytes() == newer


def test_files_without_a_version_name_the_key_that_is_unknown(veteran):
    home = veteran.home
    for path in home.settings, home.harness / "british.yaml", home.themes / "dusk.yaml":
        path.write_text(f"{path.read_text()}novelty: 1\n")
    assert "novelty" in file_layer(home.settings).problems[0]
    assert "novelty" in lay_over({}, home.harness)[1][0]
    with pytest.raises(TroupeError, match="novelty"):
        load_theme("dusk", home.themes, 24)
    save_setting(home.settings, "rounds", 7)
    assert veteran.saved_settings()["novelty"] == 1


def test_history_skips_a_line_of_an_unknown_shape(veteran):
    history = History(veteran.home.project(veteran.folder))
    make_newer(history.path, b'"/exit"', b'{"text": "/exit"}')
    assert history.load() == ["and café?"]
