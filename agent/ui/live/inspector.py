"""Selecting a step of the timeline, and looking inside it."""

from markupsafe import Markup

from agent.core.state import State, Turn
from agent.service.inspection import sent_request
from agent.ui.live.view import ConversationView, Fields, Frame, Outcome, action, template
from agent.views.messages import assistant_message
from agent.views.timeline import Chart, chart, setup_chart


class Inspecting(ConversationView):
    selected: tuple[int, str] | None = None
    """A turn's number, and a step's key."""

    @action
    def inspect(self, fields: Fields) -> Outcome:
        wanted = (int(fields["turn"]), fields["step"]) if "step" in fields else None
        self.selected = wanted
        return None

    def chart_slot(
        self, frame: Frame, state: State, turn: Turn | None, tool: str = "", status: str = ""
    ) -> Markup:
        """With no turn: what came before the first message."""
        number = turn.number if turn else 0
        key = self.selected[1] if self.selected and self.selected[0] == number else ""
        return frame.kept(
            f"chart-{number}",
            (turn or state.preamble, key, tool, status),
            lambda: template("timeline.html").turn(
                number, _chart(state, turn).only(tool, status), key
            ),
        )

    def inspector(self, frame: Frame, state: State) -> Markup | None:
        if self.selected is None or not 0 <= self.selected[0] <= len(state.turns):
            return None
        number, key = self.selected
        turn = state.turns[number - 1] if number else None
        return frame.kept("inspector", (turn, key), lambda: _details(state, turn, key))


def _chart(state: State, turn: Turn | None) -> Chart:
    return chart(turn, state.definitions) if turn else setup_chart(state)


def _details(state: State, turn: Turn | None, key: str) -> str:
    # A call's id alone stands for its last step.
    steps = [s for s in _chart(state, turn).steps if key in (s.key, s.call and s.call.id)]
    if not steps:
        return ""
    step, request, message = steps[-1], None, None
    if turn and step.round and step.round.request and not step.call:
        request = sent_request(state, turn, step.round)
        message = assistant_message(step.round) if step.round.reply else None
    html: str = template("inspector.html").inspector(step, state, request, message)
    return html
