import pytest

from store.atomic import replacing, sync_to_disk, write_atomically


def test_a_replaced_file_keeps_its_mode(tmp_path):
    path = tmp_path / ("n" * 255)
    write_atomically(path, b"one", mode=0o640)
    write_atomically(path, b"two")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"two", 0o640)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="disk full"), replacing(path) as file:
        file.write(b"new")
        raise OSError("disk full")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_is_asked_for_a_full_sync(monkeypatch, is_supported):
    asked = []

    def control(descriptor, command):
        asked.append(command)
        if not is_supported:
            raise OSError

    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", control)
    monkeypatch.setattr("os.fsync", lambda descriptor: asked.append("fsync"))
    sync_to_disk(0)
    assert asked == ([51] if is_supported else [51, "fsync"])
