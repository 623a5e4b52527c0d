"""The calls that wait for a person, across conversations."""

from functools import partial

from agent.ui.live.decisions import Deciding, Desk
from agent.ui.live.view import Frame, template

MOST_SHOWN = 20


class InboxView(Deciding):
    pause = 0.1

    def draw(self, frame: Frame) -> str:
        page, slots = template("inbox.html"), []
        for item in self.sayso.inbox(MOST_SHOWN):
            desk = Desk(item.chat, item.state, item.chat.can_decide)
            obstacle = item.call.status == "pending" and desk.obstacle(item.call)
            name = f"{item.chat.id}/{item.call.id}"
            slots.append(
                frame.kept(name, (item.call, obstacle), partial(page.item, item.call, desk))
            )
        html: str = page.inbox(slots, self.sayso.inbox_count())
        return html
