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
