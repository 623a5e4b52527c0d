"""Two branches side by side."""

from agent.ui.live.view import Fields, Frame, Outcome, View, action, template
from agent.views.comparison import compare


class CompareView(View):
    pause = 0.1
    chosen: tuple[str, str] | None = None

    def draw(self, frame: Frame) -> str:
        here = self.params["c"]
        page, family = template("compare.html"), self.sayso.branches(here).family()
        if len(family) < 2:
            nothing: str = page.nothing()
            return nothing
        if self.chosen is None:
            original, newest = family[0].id, max(family[1:], key=lambda h: h.updated_at).id
            self.chosen = (original, newest if here == original else here)
        states = [self.sayso.chat(each).state() for each in self.chosen]
        return frame.kept(
            "comparison",
            (states, family),
            lambda: page.sides(family, self.chosen, states, compare(*states)),
        )

    @action
    def choose(self, fields: Fields) -> Outcome:
        self.chosen = (fields["left"], fields["right"])
        return None
