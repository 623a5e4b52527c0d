"""Trying a tool by hand. The call waits at the gate like any other."""

from agent.core.errors import SaysoError
from agent.core.values import ToolSpec
from agent.ui.live.forms import fields_for, read_form
from agent.ui.live.view import Fields, Frame, Outcome, View, action, opening, template


class TrialView(View):
    pause = 1

    def draw(self, frame: Frame) -> str:
        html: str = template("parts.html").trial(fields_for(self._spec().parameters, {}))
        return html

    @action
    def propose(self, fields: Fields) -> Outcome:
        spec, chat = self._spec(), self.sayso.chat()
        chat.try_tool(spec.name, read_form(spec.parameters, {}, fields))
        return opening(chat)

    def _spec(self) -> ToolSpec:
        spec = self.sayso.tools.specs().get(self.params["tool"])
        if spec is None or spec.digest != self.params["digest"]:
            raise SaysoError("This tool has changed. Reload the page.")
        return spec
