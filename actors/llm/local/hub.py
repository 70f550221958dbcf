"""Lists and downloads a Hugging Face repository. Imported by the child process only."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import RepoFile, hf_hub_download, list_repo_tree
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from tqdm import tqdm  # type: ignore[import-untyped]

from actors.llm.local.messages import Download, Fetch
from actors.llm.local.model import LocalModelError, Progress
from actors.llm.local.names import CONVERTED_QUANT, HubName, is_model
from events.regex import regex
from store.atomic import sync_to_disk

MAX_LISTED_FILES = 12
_NEEDED_SETTINGS = ("config.json", "tokenizer.json")
_OPTIONAL_SETTINGS = ("tokenizer_config.json", "chat_template.jinja")
_WEIGHTS = regex(r"model(-\d+-of-\d+)?\.safetensors")


def look_up(name: HubName) -> Download:
    with _explained(name.repo):
        entries = list_repo_tree(name.repo, recursive=True)
        sizes = {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}
    if chosen := name.choose(sizes):
        return Download(name, {file: sizes[file] for file in chosen}, convert=False)
    if offered := sorted(filter(is_model, sizes)):
        raise LocalModelError(
            f"{name.repo} has no {name.file or name.quant or 'complete model'}. "
            f"Name one of its files: {', '.join(offered[:MAX_LISTED_FILES])}"
        )
    weights = sorted(filter(_WEIGHTS.fullmatch, sizes))
    if not weights or not all(file in sizes for file in _NEEDED_SETTINGS):
        raise LocalModelError(
            f"{name.repo} has neither a GGUF file nor safetensors weights with "
            f"{' and '.join(_NEEDED_SETTINGS)}. Name a GGUF repository of this model."
        )
    if not name.choose([name.converted_file]):
        raise LocalModelError(
            f"{name.repo} has no GGUF files, and is converted to {CONVERTED_QUANT} only. "
            f"Name it as {name.repo}."
        )
    files = (*_NEEDED_SETTINGS, *_OPTIONAL_SETTINGS, *weights)
    return Download(name, {file: sizes[file] for file in files if file in sizes}, convert=True)


def fetch(job: Fetch, progress: Progress) -> None:
    """Leave the plan's results in the staging folder, synced to disk."""
    from actors.llm.local.convert import check_convertible, convert

    plan, staging, repo = job.plan, Path(job.staging_dir), job.plan.name.repo
    done_bytes = 0
    for file, size_bytes in plan.files.items():
        if plan.convert and _WEIGHTS.fullmatch(file):
            check_convertible(repo, staging)  # The settings came first: fail before gigabytes.
        bar = _bar(progress, f"Downloading {repo}", done_bytes, plan.size_bytes)
        with _explained(repo):
            hf_hub_download(repo, file, local_dir=staging, tqdm_class=bar)
        done_bytes += size_bytes
        progress(f"Downloading {repo}", done_bytes, plan.size_bytes)
    if plan.convert:
        convert(repo, staging, staging / plan.name.converted_file, progress)
    for file in plan.results:
        with (staging / file).open("rb") as result:
            sync_to_disk(result.fileno())


def _bar(progress: Progress, label: str, earlier_bytes: int, total_bytes: int) -> type[tqdm]:
    """The hub's client reports progress only through a tqdm class."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "file": io.StringIO(), "disable": False})

        def display(self, *_: object, **__: object) -> None:
            progress(label, min(earlier_bytes + int(self.n), total_bytes), total_bytes)

    return Bar


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        refused = status in (401, 403, 404)
        advice = "Check the name; a gated model needs HF_TOKEN." if refused else "Try again later."
        raise LocalModelError(f"Hugging Face answered {status} for {repo}. {advice}") from error
    except OfflineModeIsEnabled as error:
        raise LocalModelError(f"{repo} is not on disk. Unset HF_HUB_OFFLINE to get it.") from error
    except (httpx2.HTTPError, OSError) as error:
        raise LocalModelError(
            f"Cannot download {repo}: {error}. Check the network and the disk, and try again."
        ) from error
