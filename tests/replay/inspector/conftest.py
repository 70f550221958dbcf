import os
import shutil
import socket
from contextlib import contextmanager
from functools import partial

import pytest

from tests.replay.inspector.stories import inspecting_as

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture
def inspecting(user):
    """Runs `troupe inspect` on the latest session, and gives its address."""
    return partial(inspecting_as, user)


@contextmanager
def launched(name):
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
    expect.set_options(timeout=20_000)
    # What a browser asks of its makers goes to a proxy that refuses it. Loopback is direct.
    with socket.socket() as deaf, sync_playwright() as playwright:
        deaf.bind(("127.0.0.1", 0))
        host, port = deaf.getsockname()
        if name == "chromium":
            flags = [*CHROMIUM_FLAGS, f"--proxy-server={host}:{port}"]
            yield playwright.chromium.launch(executable_path=program, args=flags)
            return
        proxy = {"type": 1, "http": host, "http_port": port, "ssl": host, "ssl_port": port}
        proxy |= {"failover_direct": False, "allow_bypass": False}
        preferences = {f"network.proxy.{key}": value for key, value in proxy.items()}
        # This channel drives an ordinary Firefox, over WebDriver BiDi.
        yield playwright.firefox.launch(
            channel="moz-firefox", executable_path=program, firefox_user_prefs=preferences
        )


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    with launched(request.param) as browser:
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """It must log no error, and ask for nothing that is not under its own address."""
    page = browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme="null")
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(f"{error.message} {error.stack}"))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert [error for error in errors if "Failed to load resource" not in error] == []
    asked = [url for url in asked if not url.startswith("data:")]
    assert all(url.startswith(asked[0].partition("#")[0]) for url in asked)
