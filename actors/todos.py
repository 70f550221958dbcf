"""Says which task list is in force, so that every screen can show it."""

from actors.base import Actor
from events.agents import Todo, TodosShown, TodosWritten
from events.history import ChatCleared
from events.rewind import ChatRewindUndone, ChatRewound, SessionBranched
from events.runtime.routing import Decisions, applies, decides
from events.session import SessionOpened
from events.turns import TurnStarted

_MayChange = TodosWritten | ChatCleared | ChatRewound | ChatRewindUndone | SessionBranched


class Todos(Actor):
    name = "todos"

    def __init__(self) -> None:
        self._written: list[tuple[int, int, tuple[Todo, ...]]] = []
        """Each list, with the numbers of its turn and of the message that wrote it."""
        self._shown: tuple[Todo, ...] = ()

    @applies
    def _track(self, event: TodosWritten | TodosShown) -> None:
        conversation = self.views.conversation
        if isinstance(event, TodosShown):
            self._shown = event.todos
        elif conversation.turns:
            turn = conversation.turns[-1].number
            self._written.append((turn, conversation.last_number, event.todos))

    @decides
    def _show(self, event: _MayChange | SessionOpened | TurnStarted) -> Decisions:
        """It is said again at each turn, since a window that opens late reads only the last few."""
        todos = self._in_force()
        if todos != self._shown or (todos and not isinstance(event, _MayChange)):
            yield TodosShown(todos)

    def _in_force(self) -> tuple[Todo, ...]:
        if not self._written:
            return ()
        conversation = self.views.conversation
        turns = {turn.number for turn in conversation.turns}
        for turn, message, todos in reversed(self._written):
            if turn in turns and message > conversation.cuts.cleared_through:
                return todos if any(todo.status != "completed" for todo in todos) else ()
        return ()
