"""Real Ollama and llama-server from conda-forge, installed once and run on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

from tests.kit.real_model import CACHE_DIR

MODEL = "small"
WINDOW_TOKENS = 4096
REPLY_TOKENS = 12
"""A request's own limit outranks it, and Messages must give one: ask for short answers."""

_MODELFILE = f"""
FROM {{gguf}}
PARAMETER num_ctx {WINDOW_TOKENS}
PARAMETER num_predict {REPLY_TOKENS}
PARAMETER num_thread 1
PARAMETER temperature 0
"""
_INSTALL_TIMEOUT_S = 900
_START_TIMEOUT_S = 180
_STOP_TIMEOUT_S = 10


def install(package):
    """The folder of its programs. Each has its own prefix, as both bring a build of ggml."""
    prefix = CACHE_DIR / "servers" / package
    stamp = prefix / "installed"
    if not stamp.exists():
        if not shutil.which("micromamba"):
            pytest.exit(
                "The live tests install Ollama and llama.cpp with micromamba, which is not on "
                "PATH. Install micromamba, then run `make test-live` again.",
                returncode=1,
            )
        shutil.rmtree(prefix, ignore_errors=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        build = f"{package}=*=cpu*"
        subprocess.run([*create, *channel, build], check=True, timeout=_INSTALL_TIMEOUT_S)
        stamp.touch()
    return prefix / "bin"


@contextmanager
def run_ollama(folder, gguf):
    """Yields the address."""
    programs = install("ollama")
    port = free_port()
    env = _environment(folder) | {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    with serving([programs / "ollama", "serve"], env, folder, port, "/api/version") as url:
        (folder / "Modelfile").write_text(_MODELFILE.format(gguf=gguf))
        create = [programs / "ollama", "create", MODEL]
        done = subprocess.run(
            create, env=env, cwd=folder, capture_output=True, timeout=_START_TIMEOUT_S
        )
        assert done.returncode == 0, done.stderr.decode()
        yield url


def run_llama(folder, gguf, changed_options=None):
    """A context manager that gives the address."""
    programs = install("llama.cpp")
    port = free_port()
    options = {
        "--model": gguf,
        "--alias": MODEL,
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": WINDOW_TOKENS,
        "--n-predict": REPLY_TOKENS,
        "--parallel": 1,
        "--temp": 0,
        "--threads": 1,
        **(changed_options or {}),
    }
    command = [programs / "llama-server", *(str(word) for pair in options.items() for word in pair)]
    return serving(command, _environment(folder), folder, port, "/health")


def _environment(folder):
    return {"PATH": os.environ["PATH"], "HOME": str(folder)}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, env, folder, port, health_path):
    log = folder / "server.log"
    with log.open("wb") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out) as child:
        try:
            deadline = time.monotonic() + _START_TIMEOUT_S
            while not _is_up(port, health_path):
                is_starting = child.poll() is None and time.monotonic() < deadline
                assert is_starting, f"{command[0]} did not start:\n{log.read_text()[-2000:]}"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            child.terminate()  # Only then does Ollama stop its runners.
            try:
                child.wait(_STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                child.kill()


def _is_up(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=1)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
