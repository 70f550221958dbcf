import pytest
import trio

from actors.world.sandbox.finder import Finder
from store.config.deny import DenyList


async def test_a_search_under_another_deny_list_meanwhile_hides_no_denied_file(tmp_path):
    (tmp_path / "conf").mkdir()
    (key := tmp_path / "conf/key.pem").touch()
    await trio.sleep(0.1)  # A folder that has just changed is not remembered.
    finder = Finder()

    class Overtaken(DenyList):
        def covers(self, path):
            if str(path) == str(key.parent):
                finder.find(tmp_path, DenyList([], tmp_path, ""))
            return super().covers(path)

    found = await trio.to_thread.run_sync(finder.find, tmp_path, Overtaken(["*.pem"], tmp_path, ""))
    assert found.denied == [key]


async def test_a_denied_file_or_link_that_appears_after_quiet_searches_is_found(tmp_path):
    (deep := tmp_path / "a/b/c/d/e").mkdir(parents=True)
    (plain := tmp_path / "plain.txt").touch()
    finder = Finder()

    async def denied():
        await trio.sleep(0.1)
        deny = DenyList(["*.pem"], tmp_path, "")
        return set((await trio.to_thread.run_sync(finder.find, tmp_path, deny)).denied)

    assert await denied() == await denied() == set()
    (deep / "key.pem").touch()
    assert await denied() == await denied() == {deep / "key.pem"}
    (deep / "twin.pem").hardlink_to(plain)
    assert await denied() == {deep / "key.pem", deep / "twin.pem", plain}


@pytest.mark.parametrize("is_link", [False, True])
async def test_a_folder_that_takes_the_place_of_one_made_with_it_is_searched(tmp_path, is_link):
    (top := tmp_path / "top").mkdir()
    (plain := top / "plain.txt").touch()
    for attempt in range(100):
        old, new = top / f"old-{attempt}/sub", tmp_path / f"new-{attempt}/sub"
        old.mkdir(parents=True)
        new.mkdir(parents=True)
        (old / "notes.txt").touch()
        (new / "key.pem").symlink_to(plain) if is_link else (new / "key.pem").touch()
        if old.stat().st_ctime_ns == new.stat().st_ctime_ns:
            break
    else:
        pytest.skip("This file system never gives two folders the same time.")
    finder = Finder()

    async def denied():
        await trio.sleep(0.1)
        deny = DenyList(["*.pem"], top, "")
        return set((await trio.to_thread.run_sync(finder.find, top, deny)).denied)

    assert await denied() == set()
    old.parent.rename(tmp_path / "retired")
    new.parent.rename(old.parent)
    assert await denied() == {old / "key.pem", *[plain] * is_link}
