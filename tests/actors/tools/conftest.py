import pytest

from events.sandbox import SandboxProbed


@pytest.fixture
def no_sandbox(monkeypatch):
    async def probe(sandbox):
        return SandboxProbed(problem="Install bubblewrap.")

    monkeypatch.setattr("actors.world.sandbox.session.Sandbox.probe", probe)
