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
