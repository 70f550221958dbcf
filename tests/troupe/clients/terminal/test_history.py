import stat
from concurrent.futures import ThreadPoolExecutor

from store.history import History


def test_a_torn_line_costs_only_itself(tmp_path):
    history = History(tmp_path / "project")
    history.append("one\ntwo")
    with history.path.open("ab") as file:
        file.write(b'\n"caf\xc3')
    history.append("three")
    assert history.load() == ["one\ntwo", "three"]
    assert stat.S_IMODE(history.path.stat().st_mode) == 0o600


def test_writers_at_once_lose_nothing(tmp_path):
    lines = [f"{number:03}" * 3000 for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda line: History(tmp_path).append(line), lines))
    assert sorted(History(tmp_path).load()) == lines
