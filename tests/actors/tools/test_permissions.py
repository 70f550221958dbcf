import pytest

from actors.tools.permissions import rules_to_add
from events.tools import Plan


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("git log -3", "run git log *"),
        (".venv/bin/python -m pytest -q a.py", "run .venv/bin/python -m pytest *"),
        ("uv run ruff check", "run uv run ruff *"),
        ("python -m http.server 80", "run python -m http.server 80"),
        ("python -c pytest", "run python -c pytest"),
        ("pytest --basetemp=docs", "run pytest --basetemp=docs"),
        ("git log --output=x", "run git log --output=x"),
    ],
)
def test_always_takes_any_arguments_only_for_known_programs(command, rule):
    plan = Plan("command", command, commands=(tuple(command.split()),))
    assert rules_to_add(plan, "bash_exec", ()) == [rule]
