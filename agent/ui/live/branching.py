"""Going another way from a message or a decision."""

from typing import Any

from agent.ui.live.view import ConversationView, Fields, Outcome, action, opening


class Branching(ConversationView):
    editing: int | None = None
    """The number of the turn whose message is open for editing."""

    @action
    def edit_message(self, fields: Fields) -> Outcome:
        self.editing = int(fields["turn"]) if "turn" in fields else None
        return None

    @action
    def resend(self, fields: Fields) -> Outcome:
        settings: dict[str, Any] = {}
        if "text" in fields:
            tools = tuple(name for field, name in fields.items() if field.startswith("tool:"))
            settings = {"tool_choice": fields["tool_choice"], "model": fields["model"]}
            turn = self.chat.state().turns[int(fields["turn"]) - 1]
            if not turn.rounds or set(tools) != {spec.name for spec in turn.rounds[0].tools}:
                settings["tools"] = tools
        branches = self.sayso.branches(self.chat.id)
        return opening(branches.resend(int(fields["turn"]), fields.get("text"), **settings))

    @action
    def what_if(self, fields: Fields) -> Outcome:
        return opening(self.sayso.branches(self.chat.id).what_if_rejected(fields["call"]))

    @action
    def go_live(self, fields: Fields) -> Outcome:
        return opening(self.sayso.branches(self.chat.id).go_live())
