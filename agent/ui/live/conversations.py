"""The sidebar's list of conversations."""

from agent.ui.live.view import Fields, Frame, Outcome, View, action, template

PAGE = 30


class ConversationsView(View):
    pause = 0.4
    search = ""
    limit = PAGE

    def draw(self, frame: Frame) -> str:
        found = self.sayso.conversations(self.search, self.limit + 1)
        member = self.sayso.person.is_at_least("member")
        waiting = self.sayso.inbox_count() if member and not self.sayso.alone else 0
        html: str = template("conversations.html").listing(
            found[: self.limit],
            len(found) > self.limit,
            self.params["c"],
            self.search,
            member,
            waiting,
        )
        return html

    @action
    def find(self, fields: Fields) -> Outcome:
        self.search, self.limit = fields["search"], PAGE
        return None

    @action
    def show_more(self, fields: Fields) -> Outcome:
        self.limit *= 2
        return None
