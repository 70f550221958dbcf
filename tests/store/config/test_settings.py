from concurrent.futures import ThreadPoolExecutor

import pytest

from store.config.settings import Layer, combine, file_layer, save_setting
from store.config.yamlfile import YamlError, read_yaml, update_yaml


def test_saving_keeps_other_keys_and_comments(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("# mine é\nretries: 5  # few\nmodel: compat/x")
    save_setting(path, "retries", 1)
    save_setting(path, "retry-delay", 90.0)
    assert path.read_text() == "# mine é\nretries: 1  # few\nmodel: compat/x\nretry-delay: 1m30s\n"


def test_savers_at_once_lose_no_key(tmp_path):
    path = tmp_path / "settings.yaml"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: update_yaml(path, f"key{n}", lambda _: n), range(32)))
    assert len(read_yaml(path).values) == 32


def test_a_broken_file_is_reported_and_never_overwritten(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("retries: 1\nmodel: a: b\n")
    assert f"{path}, line 2" in file_layer(path).problems[0]
    with pytest.raises(YamlError):
        save_setting(path, "retries", 2)
    assert path.read_text() == "retries: 1\nmodel: a: b\n"


def test_one_bad_value_spares_the_others(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("refine: off\nretries: many\nretry_delay: 1s\n")
    layer = file_layer(path)
    assert layer.values == {"refine": False}
    assert "line 2" in layer.problems[0] and "`retry-delay`" in layer.problems[1]


def test_an_endpoint_does_not_follow_a_switch_of_provider():
    saved = Layer("file", {"model": "compat/a", "base-url": "http://127.0.0.1:1/v1"})
    assert combine([saved, Layer("flag", {"model": "compat/b"})])[0].base_url
    assert not combine([saved, Layer("flag", {"model": "ollama/b"})])[0].base_url


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("a: " + "x" * 1_000_000, "1 MB"),
        ("a: " + "[" * 51 + "]" * 51, "50 levels"),
        (BOMB, "expands"),
        ("a: &a [*a]", "expands"),
    ],
    ids=["size", "depth", "aliases", "cycle"],
)
def test_yaml_past_a_limit_is_refused(tmp_path, text, limit):
    (tmp_path / "file.yaml").write_text(text)
    with pytest.raises(YamlError, match=limit):
        read_yaml(tmp_path / "file.yaml")
