"""Finds the model that is wanted, and keeps an embedded one running."""

import re
from functools import partial
from itertools import islice

import trio

from actors.base import Host
from actors.llm import discovery, local, providers, refusals
from actors.llm.access import ModelAccess
from actors.llm.wire.base import ModelError
from actors.world.endpoints import Endpoints
from actors.world.tasks import Tasks
from events.commands import CommandFinished, Option
from events.model import (
    Model,
    ModelSelected,
    ModelUnavailable,
    ModelWanted,
    Prices,
    ProgressMade,
    SideModelFound,
    SideModelWanted,
)
from events.questions import Choice, QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.runtime.bus import Port
from events.screen import CompletionsOffered
from events.units import format_bytes
from store.config.endpoints import BUILT_IN

_QUESTION = "download"
_LISTED_NAMES = 20
_PICKED_NAMES = 200
_ALWAYS_OFFERED = ("local/starter", *(f"{name}/" for name in providers.PROVIDERS))
_CHOICES = (Choice("y", "(y)es"), Choice("n", "(n)o"))


class ModelFinder:
    def __init__(self, port: Port, host: Host, access: ModelAccess, tasks: Tasks) -> None:
        self._port, self._host, self._access, self._tasks = port, host, access, tasks
        self._endpoints = Endpoints(host)
        self._names: dict[str, None] = {}
        self._download = trio.CancelScope()
        self._is_switching = False
        self._answers, self._answered = trio.open_memory_channel[QuestionAnswered](0)

    def start(self, wanted: ModelWanted, *, downloads_agreed: bool) -> None:
        self._is_switching = wanted.is_switch
        self._tasks.start("find", partial(self._find, wanted, downloads_agreed))

    def hear(self, answer: QuestionAnswered) -> None:
        if answer.question == _QUESTION and self._answers.statistics().tasks_waiting_receive:
            self._answers.send_nowait(answer)

    def cancel(self) -> None:
        """Cancels a download or a switch, but not the search for the session's first model."""
        self._download.cancel()
        if self._is_switching:
            self._tasks.cancel("find")
            self._port.post(ModelUnavailable("The model is unchanged."))

    async def _find(self, wanted: ModelWanted, downloads_agreed: bool) -> None:
        provider, _, name = wanted.name.partition("/")
        try:
            if provider != "local" and (model := await self._resolve(wanted.name, wanted.base_url)):
                self._tasks.cancel("serve")
                self._port.post(ModelSelected(model))
                return
            found = await self._obtain(name or "starter", downloads_agreed)
            self._tasks.start("serve", partial(self._serve, found))
        except (ModelError, local.LocalModelError) as error:
            self._port.post(ModelUnavailable(str(error)))

    async def list_models(self, command: int, model: Model | None, base_url: str) -> None:
        label, address = model.label if model else "", self._endpoints.as_written(base_url)
        keys = self._host.keys
        await trio.to_thread.run_sync(keys.read_again)
        found = await self._list(discovery.addresses_to_list(label, address, keys))
        rows = [f"model: {model.describe() if model else 'none'}"]
        for provider, names in found.items():
            if isinstance(names, str):
                if provider != "ollama" or label.startswith("ollama/"):  # Most have no Ollama.
                    rows.append(f"{provider}: {names}")
            else:
                rows += (f"  {provider}/{name}" for name in names[:_LISTED_NAMES])
                if more := len(names[_LISTED_NAMES:]):
                    rows.append(f"  and {more} more of {provider}; Tab completes them")
        for name, endpoint in keys.endpoints.by_name.items():
            if name not in found:
                rows += (f"  {name}/{each}" for each in endpoint.named_models or ["NAME"])
        rows.append("  local/starter")
        whole = (
            f"{p}/{name}" for p, each in found.items() if isinstance(each, list) for name in each
        )
        listed = (row.strip() for row in rows if re.fullmatch(r"  \S+(?<!/NAME)", row))
        options = (
            Option(name, "in use" * (name == label))
            for name in dict.fromkeys(filter(None, (label, *listed, *islice(whole, _PICKED_NAMES))))
        )
        self._port.post(CommandFinished(command, "\n".join(rows), options=tuple(options)))

    async def offer_names(self, model: Model, base_url: str) -> None:
        """Offers model names for Tab completion. Only the provider in use is asked."""
        is_listed = model.provider != "local"
        await self._list(
            {model.provider: self._endpoints.as_written(base_url)} if is_listed else {}
        )

    async def _list(self, addresses: dict[str, str]) -> dict[str, list[str] | str]:
        found = await discovery.list_models(addresses, self._access)
        for provider, names in found.items():
            if isinstance(names, list):
                self._names |= dict.fromkeys(f"{provider}/{name}" for name in names)
        named = (f"{name}/" for name in self._host.keys.endpoints.by_name)
        self._port.flash(CompletionsOffered("model", (*self._names, *named, *_ALWAYS_OFFERED)))
        return found

    async def find_side_model(self, wanted: SideModelWanted) -> None:
        model, problem = None, ""
        try:
            if wanted.name.startswith("local/"):
                problem = "Only the session's own model can be an embedded one."
            else:
                model = await self._resolve(wanted.name, wanted.base_url)
        except ModelError as error:
            problem = str(error)
        self._port.post(SideModelFound(wanted.name, model, problem))

    async def _resolve(self, name: str, base_url: str) -> Model | None:
        if name.partition("/")[0] not in ("", *BUILT_IN):  # Its entry may have been edited.
            await trio.to_thread.run_sync(self._host.keys.read_again)
        address, price_cache = self._endpoints.as_written(base_url), self._host.home.price_cache
        model = await discovery.resolve(name, address, self._access, price_cache)
        return model and refusals.recall(model, self._host.home.refusal_cache)

    async def _obtain(self, name: str, downloads_agreed: bool) -> local.LocalModel:
        async def consent(repo: str, size_bytes: int) -> bool:
            return downloads_agreed or await self._ask(repo, size_bytes)

        def progress(label: str, done: int, total: int) -> None:
            self._port.flash(ProgressMade(label, done, total))

        try:
            with trio.CancelScope() as self._download:
                return await local.obtain(
                    name, self._host.home.models, consent=consent, progress=progress
                )
        finally:
            self._port.flash(ProgressMade())
        raise local.LocalModelError(
            "The model's download was cancelled. The next prompt starts it again."
        )

    async def _ask(self, repo: str, size_bytes: int) -> bool:
        title = f"Download {repo} ({format_bytes(size_bytes)}) from Hugging Face?"
        self._port.post(QuestionAsked(_QUESTION, title, _CHOICES, safe="n"))
        try:
            answer = await self._answered.receive()
        except trio.Cancelled:
            self._port.post(QuestionWithdrawn(_QUESTION))
            raise
        return answer.key == "y"

    async def _serve(self, found: local.LocalModel) -> None:
        self._port.flash(ProgressMade(f"Loading {found.name}"))
        try:
            async with local.serve(found) as endpoint:
                self._port.flash(ProgressMade())
                self._access.local_keys = {endpoint.base_url: endpoint.api_key}
                model = Model(
                    "local",
                    found.name,
                    "chat",
                    endpoint.base_url,
                    found.window_tokens,
                    found.tools,
                    found.small,
                    prices=Prices(0, 0),
                )
                self._port.post(ModelSelected(model))
                await trio.sleep_forever()
        except local.LocalModelError as error:
            self._port.post(ModelUnavailable(str(error)))
        finally:
            self._port.flash(ProgressMade())
