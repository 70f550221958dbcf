"""Which model the session has, and which it is looking for."""

from msgspec.structs import replace

from events.model import (
    Model,
    ModelSelected,
    ModelUnavailable,
    ModelWanted,
    OptionRefused,
    SideModelFound,
    SideModelWanted,
)
from events.runtime.routing import Listener, applies
from events.session import ActorFailed, SessionOpened


class ModelStatus(Listener):
    name = "model_status"

    def __init__(self) -> None:
        self.model: Model | None = None
        """None until this process has found it."""
        self.finding = False
        self.latest: Model | None = None
        """The last model that was selected, also by an earlier process."""
        self.label_before = ""
        """The label of the model that was selected before `latest`."""
        self.side_models: dict[str, Model | None] = {}
        """Other models that side calls use. One is None while it is being looked for."""
        self._refused: dict[str, tuple[str, ...]] = {}

    def with_refusals(self, model: Model) -> Model:
        """The model, with all that its server has refused in this session."""
        learned = [name for name in self._refused.get(model.route, ()) if name not in model.refused]
        return replace(model, refused=(*model.refused, *learned)) if learned else model

    @applies
    def _note_refusal(self, event: OptionRefused) -> None:
        self._refused[event.route] = (*self._refused.get(event.route, ()), event.option)

    @applies
    def _note_search(self, event: ModelWanted | ModelUnavailable) -> None:
        self.finding = isinstance(event, ModelWanted)

    @applies
    def _select(self, selected: ModelSelected) -> None:
        self.label_before = self.latest.label if self.latest else ""
        self.model = self.latest = selected.model
        self.finding = False

    @applies
    def _note_side_model(self, event: SideModelWanted | SideModelFound) -> None:
        if isinstance(event, SideModelWanted):
            self.side_models[event.name] = None
        elif event.model:
            self.side_models[event.name] = event.model
        else:
            self.side_models.pop(event.name, None)

    @applies
    def _forget(self, event: SessionOpened | ActorFailed) -> None:
        """Searches and embedded servers end with the llm actor's task."""
        if isinstance(event, SessionOpened) or (event.failed, event.stage) == ("llm", "run"):
            self.model, self.finding, self.side_models = None, False, {}
            self._refused = {}  # A model is found again with those that proved right.
