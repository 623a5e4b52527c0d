"""A run on the page, filling in while it lasts."""

from collections.abc import Sequence

import streamlit as st

from agent.lab.bench import Run
from agent.lab.figures import Figures, figures, flips
from agent.lab.runs import Result
from agent.ui.lab import charts, replies
from agent.ui.session import current, explained
from agent.ui.text import literal, problem
from agent.views.phrases import count

REFRESH_SECONDS = 0.6
ACROSS = 4
MOST_DOTS = 600
LARGEST_MATRIX = 24


def show(run_id: str, tab: str) -> None:
    was_running = current().lab.run(run_id).running

    @st.fragment(run_every=REFRESH_SECONDS if was_running else None)
    def live() -> None:
        with explained():
            run = current().lab.run(run_id)
            if run.running != was_running:
                st.rerun()  # only a full run starts or ends the polling
            _draw(run, f"{tab}-{run_id}")

    live()


def _draw(run: Run, key: str) -> None:
    results = run.so_far
    found = [figures(run.plan, results, number) for number in range(len(run.plan.variants))]
    with st.container():
        _progress(run, results, key)
    if run.plan.is_scored:
        _scores(run, results, found, key)
    else:
        _side_by_side(run, results, found, key)
    if answers := [each for each in results if not each.error]:
        _costs(answers[:: len(answers) // MOST_DOTS + 1], found)
    if run.plan.is_scored:
        replies.listed(run, results, key)


def _progress(run: Run, results: Sequence[Result], key: str) -> None:
    size, errors = run.plan.size, [each.error for each in results if each.error]
    answered = len(results) - len(errors)
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.running:
            st.progress(len(results) / size, f"{len(results):,} of {count(size, 'request')}")
            st.button("Stop", f"{key}-stop", icon=":material/stop:", on_click=run.stop)
        elif answered == size:
            st.badge("Finished", icon=":material/check:", color="green")
            st.caption(f"{count(size, 'request')}. No tool ran.")
        else:
            st.badge("Unfinished", icon=":material/pause:", color="orange")
            st.caption(f"{answered:,} of {count(size, 'request')} answered.")
            label = f"Send the other {size - answered:,}"
            if st.button(label, f"{key}-resume", icon=":material/play_arrow:"):
                current().lab.resume(run.id)
                st.rerun()
    if run.problem or errors:
        apart = f"{count(len(errors), 'provider error')}, counted apart from wrong answers."
        problem(run.problem or f"{apart} {errors[-1]}")


def _side_by_side(run: Run, results: Sequence[Result], found: list[Figures], key: str) -> None:
    for number, own in enumerate(found):
        if number % ACROSS == 0:
            columns = st.columns(min(ACROSS, len(found)))
        with columns[number % ACROSS].container(border=True, height="stretch", gap="xsmall"):
            st.markdown(f"**{literal(own.label)}**")
            if not own.choices:
                st.caption("Waiting for a reply." if run.running else "No reply.")
                continue
            _conduct(own)
            charts.rates(own.choices, "Chosen")
            replies.grouped(run, [each for each in results if each.variant == number], key)
    st.caption("A bar is how often that was chosen. The line on it is the 95% interval.")


def _conduct(own: Figures) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        if ignored := own.honoured.out_of - own.honoured.count:
            share = f"{ignored:,} of {own.honoured.out_of:,}"
            st.badge(f"Mode ignored in {share}", icon=":material/warning:", color="orange")
        else:
            st.badge("Mode honoured", icon=":material/check:", color="gray")
        if own.invalid.count:
            st.badge(f"{own.invalid.count:,} invalid", icon=":material/error:", color="red")


def _scores(run: Run, results: Sequence[Result], found: list[Figures], key: str) -> None:
    for column, own in zip(st.columns(len(found)), found, strict=True):
        with column.container(border=True, height="stretch", gap="xsmall"):
            passed, (low, high) = own.passed, own.passed.interval
            st.metric(literal(own.label), f"{passed.share:.0%} right" if passed.out_of else None)
            if not passed.out_of:
                continue
            st.caption(
                f"{passed.count:,} of {passed.out_of:,}. 95% interval: {low:.0%} to {high:.0%}."
            )
            _conduct(own)
            if len({name for pair in own.confusion for name in pair}) > LARGEST_MATRIX:
                st.caption("These cases use too many different tools for a confusion matrix.")
            elif own.confusion:
                charts.confusion(own.confusion)
    if len(found) == 2:
        replies.flipped(flips((run.plan, results, 0), (run.plan, results, 1)), key)


def _costs(answers: Sequence[Result], found: list[Figures]) -> None:
    labels = [own.label for own in found]
    measures = {
        "Seconds": [(labels[each.variant], round(each.seconds, 3)) for each in answers],
        "Tokens": [(labels[each.variant], float(each.tokens)) for each in answers if each.tokens],
    }
    for column, (unit, values) in zip(st.columns(2, border=True), measures.items(), strict=True):
        with column:
            st.markdown(f"**{unit} a request** :gray[· the tick is the median]")
            if values:
                charts.spread(values, labels, unit)
            else:
                st.caption("The server reports none.")
