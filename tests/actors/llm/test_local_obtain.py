"""Getting a model, through real child processes and a model hub on loopback."""

import hashlib
import json
import stat
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest
import trio

from actors.llm.local import LocalModelError, obtain, serve
from actors.llm.local.convert import convert
from actors.llm.local.names import HubName
from tests.actors.world.http.site import set_proxies
from tests.actors.world.http.socks import open_socks
from tests.kit.real_model import agree, ignore_progress

FALLBACK_STARTER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WIDTH = 32


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        parts = self.path.partition("?")[0].strip("/").split("/")
        listing = parts[0] == "api"
        files = self.server.repos.get("/".join(parts[2:4] if listing else parts[:2]))
        if files is None:
            body = b""
        elif listing:
            entries = [
                {"type": "file", "oid": "0", "path": path, "size": len(data)}
                for path, data in files.items()
            ]
            body = json.dumps(entries).encode()
        else:
            body = files["/".join(parts[4:])]
        self.send_response(404 if files is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if "/resolve/" in self.path:
            self.server.downloads.append(self.path.rpartition("/")[2])
            if self.server.stalled:
                self.rfile.read()  # Returns when the client is gone.
                return
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repos, server.downloads, server.stalled = {}, [], False
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def get(tmp_path):
    async def get(name, consent=agree, progress=ignore_progress):
        return await obtain(name, tmp_path / "models", consent=consent, progress=progress)

    return get


def llama_repo(**config):
    """A one-layer Llama with a SentencePiece vocabulary. Each weight is its row's number."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "a", "b", "ab"]
    layer = [f"self_attn.{x}_proj" for x in "qkvo"] + ["mlp.gate_proj", "mlp.up_proj"]
    shapes = {f"layers.0.{name}": (WIDTH, WIDTH) for name in (*layer, "mlp.down_proj")}
    norms = ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")
    shapes |= dict.fromkeys(norms, (WIDTH,)) | {"embed_tokens": (len(tokens), WIDTH)}
    index, data = {}, b""
    for name, shape in shapes.items():
        values = np.indices(shape)[0].astype("<f2").tobytes()
        offsets = [len(data), len(data) + len(values)]
        index[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
        data += values
    header = json.dumps(index).encode()
    sizes = {"vocab_size": len(tokens), "hidden_size": WIDTH, "intermediate_size": WIDTH}
    counts = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 512}
    vocab = {token: number for number, token in enumerate(tokens)}
    tokenizer = {"model": {"vocab": vocab, "merges": ["a b"], "byte_fallback": True}}
    return {
        "config.json": json.dumps({"model_type": "llama"} | sizes | counts | config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": struct.pack("<Q", len(header)) + header + data,
    }


@pytest.fixture
def gguf_file(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for name, data in llama_repo().items():
        (source / name).write_bytes(data)
    convert("tiny", source, tmp_path / "tiny.gguf", ignore_progress)
    return tmp_path / "tiny.gguf"


def kept_files(tmp_path):
    return sorted(path.name for path in (tmp_path / "models").rglob("*") if path.is_file())


async def never_asked(repo, size_bytes):
    pytest.fail(f"asked to download {repo}")


async def test_the_starter_is_the_first_that_downloads_and_is_then_kept(hub, get, tmp_path):
    files = hub.repos[FALLBACK_STARTER] = llama_repo(rope_scaling={"rope_type": "llama3"})
    asked, finished = [], set()

    async def consent(repo, size_bytes):
        asked.append((repo, size_bytes, list(hub.downloads)))
        return True

    def progress(label, done_bytes, total_bytes):
        if done_bytes == total_bytes:
            finished.add(label)

    model = await get("starter", consent, progress)

    assert asked == [(FALLBACK_STARTER, sum(map(len, files.values())), [])]
    assert finished == {f"Downloading {FALLBACK_STARTER}", f"Converting {FALLBACK_STARTER}"}
    assert (model.window_tokens, model.tools, model.small) == (512, True, True)
    assert kept_files(tmp_path) == [".lock", "SmolLM2-1.7B-Instruct-Q8_0.gguf"]
    for path in (tmp_path / "models", *(tmp_path / "models").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
    hub.repos.clear()
    assert await get("starter", never_asked) == model
    async with serve(model) as endpoint:
        assert endpoint.base_url.endswith("/v1")


async def test_declining_one_starter_downloads_none(hub, get):
    hub.repos = {"Qwen/Qwen3-4B-GGUF": {"q-Q4_K_M.gguf": b"x"}, FALLBACK_STARTER: llama_repo()}
    asked = []

    async def decline(repo, size_bytes):
        asked.append(repo)
        return False

    with pytest.raises(LocalModelError, match="was not downloaded"):
        await get("starter", decline)
    assert (asked, hub.downloads) == (["Qwen/Qwen3-4B-GGUF"], [])


async def test_two_at_once_download_once(hub, get, gguf_file):
    hub.repos["o/r"] = {"r-Q2_K.gguf": b"unwanted", "sub/r-Q8_0.gguf": gguf_file.read_bytes()}
    async with trio.open_nursery() as nursery:
        nursery.start_soon(get, "o/r:q8_0")
        nursery.start_soon(get, "o/r/sub/r-Q8_0.gguf")
    assert hub.downloads == ["r-Q8_0.gguf"]
    assert (await get("o/r", never_asked)).path.read_bytes() == gguf_file.read_bytes()


async def test_cancelling_a_download_leaves_nothing(hub, get, tmp_path):
    hub.repos["o/r"], hub.stalled = llama_repo(), True
    with trio.fail_after(120):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(get, "o/r")
            while not hub.downloads:
                await trio.sleep(0.02)
            nursery.cancel_scope.cancel()
    assert kept_files(tmp_path) == [".lock"]


async def test_another_architecture_is_refused_before_its_weights(hub, get):
    hub.repos["o/r"] = llama_repo(model_type="gpt2")
    with pytest.raises(LocalModelError, match="its architecture is gpt2"):
        await get("o/r")
    assert "model.safetensors" not in hub.downloads


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("o/missing", "answered 404 for o/missing"),
        ("o/r:Q9", "has no Q9. Name one of its files: r-Q2_K.gguf"),
        ("llama", "is not a local model"),
        ("o/r/../../x.gguf", "is not a local model"),
        ("missing.gguf", "No such file"),
        (__file__, "is not a GGUF model"),
    ],
)
async def test_a_bad_name_is_explained(hub, get, name, message):
    hub.repos["o/r"] = {"r-Q2_K.gguf": b"x"}
    with pytest.raises(LocalModelError, match=message):
        await get(name, never_asked)


@pytest.mark.parametrize("size_bytes", [0, 10, 300])
async def test_a_cut_header_is_explained(get, gguf_file, size_bytes):
    gguf_file.write_bytes(gguf_file.read_bytes()[:size_bytes])
    with pytest.raises(LocalModelError, match="is damaged"):
        await get(str(gguf_file))


def test_only_query_and_key_rows_are_interleaved_within_each_head(gguf_file):
    rows = {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round().tolist()
        for tensor in gguf.GGUFReader(gguf_file).tensors
        if len(tensor.shape) == 2
    }
    paired = [head + row + half for head in (0, 16) for row in range(8) for half in (0, 8)]
    assert rows["blk.0.attn_q.weight"] == rows["blk.0.attn_k.weight"] == paired
    assert rows["blk.0.attn_v.weight"] == list(range(WIDTH))


SPLIT = ["m-Q6_K-00001-of-00002.gguf", "m-Q6_K-00002-of-00002.gguf"]


@pytest.mark.parametrize(
    ("name", "files", "chosen"),
    [
        ("o/r", ["m-F16.gguf", "m-Q8_0.gguf", "m.q4_k_m.gguf"], ["m.q4_k_m.gguf"]),
        ("o/r", ["mmproj-Q8_0.gguf", "x.gguf"], ["x.gguf"]),
        ("o/r:F16", ["m-BF16.gguf"], []),
        ("o/r:Q6_K", ["m-Q6_K_L.gguf", *SPLIT], SPLIT),
        ("o/r:Q6_K", SPLIT[:1], []),
    ],
)
def test_a_name_chooses_one_complete_model(name, files, chosen):
    assert HubName.parse(name).choose(files) == chosen


@pytest.mark.parametrize(("host", "proxied"), [("hub.test", True), ("127.0.0.1", False)])
async def test_a_download_chooses_its_proxy_as_all_else_does(hub, get, monkeypatch, host, proxied):
    monkeypatch.setenv("HF_ENDPOINT", f"http://{host}:{hub.server_port}")
    async with open_socks(hub.server_port) as socks:
        set_proxies(monkeypatch, ALL_PROXY=f"socks://{socks.address}")
        with pytest.raises(LocalModelError, match="answered 404"):
            await get("some/model")
    assert bool(socks.asked) == proxied
