"""Carrying out runs in the background, and keeping their results as they come."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent.core.errors import SaysoError
from agent.core.redaction import Redactor
from agent.lab.runs import Plan, Result, try_once
from agent.models.reply import Draft, Model
from agent.store.documents import Documents

PLANS, SHELF, RESULTS = "lab plan", "lab runs of ", "lab results of "
SAVE_SECONDS = 0.25
ERRORS_BEFORE_GIVING_UP = 10
Trial = tuple[int, int, int]


@dataclass
class Run:
    id: str
    plan: Plan
    results: dict[Trial, Result] = field(default_factory=dict)
    stopped: threading.Event = field(default_factory=threading.Event)
    worker: threading.Thread | None = None
    problem: str = ""

    @property
    def running(self) -> bool:
        return bool(self.worker and self.worker.is_alive())

    @property
    def so_far(self) -> list[Result]:
        return sorted(self.results.copy().values(), key=lambda result: result.trial)

    @property
    def remaining(self) -> list[Trial]:
        """What has no answer yet. A provider's error is worth another try."""
        return [t for t in self.plan.trials() if t not in self.results or self.results[t].error]

    def wait(self, on_progress: Callable[[int], None] = lambda done: None) -> None:
        while self.worker and self.worker.is_alive():
            self.worker.join(0.1)
            on_progress(len(self.results))


@dataclass
class Bench:
    documents: Documents
    redact: Redactor
    _live: dict[str, Run] = field(default_factory=dict)

    def create(self, run_id: str, plan: Plan, owner: str) -> Run:
        self.documents.put(PLANS, run_id, plan.model_dump(mode="json", exclude_defaults=True))
        label = {"title": plan.title, "at": time.time(), "size": plan.size, "digest": plan.digest}
        self.documents.put(SHELF + owner, run_id, label)
        return Run(run_id, plan)

    def load(self, run_id: str) -> Run:
        if run := self._live.get(run_id):
            return run
        results = map(Result.model_validate, self.documents.all(RESULTS + run_id).values())
        plan = Plan.model_validate(self.documents.get(PLANS, run_id))
        return Run(run_id, plan, {result.trial: result for result in results})

    def delete(self, run_id: str, owner: str) -> None:
        if run := self._live.get(run_id):
            run.stopped.set()
            run.wait()
        self.documents.delete(SHELF + owner, run_id)
        self.documents.delete(PLANS, run_id)
        self.documents.delete(RESULTS + run_id)

    def start(self, run: Run, models: Sequence[Model], concurrency: int) -> Run:
        """Begin, or go on with, whatever has no answer yet."""
        if not run.running:
            run.stopped, run.problem = threading.Event(), ""
            run.worker = threading.Thread(
                target=self._work, args=(run, models, concurrency), daemon=True
            )
            self._live = {key: each for key, each in self._live.items() if each.running} | {
                run.id: run
            }
            run.worker.start()
        return run

    def _work(self, run: Run, models: Sequence[Model], concurrency: int) -> None:
        queue, unsaved = iter(run.remaining), dict[str, object]()
        run.results = {trial: result for trial, result in run.results.items() if not result.error}
        lock, errors_in_a_row = threading.Lock(), 0

        def take_trials() -> None:
            nonlocal errors_in_a_row
            for trial in queue:
                if run.stopped.is_set():
                    return
                result = try_once(run.plan, trial, models[trial[0]], Draft(stopped=run.stopped))
                if result.error and run.stopped.is_set():
                    return
                fields = self.redact.within(result.model_dump(mode="json"))
                fields["error"] = self.redact(result.error)
                with lock:
                    run.results[trial] = Result.model_validate(fields)
                    unsaved["/".join(map(str, trial))] = fields
                    errors_in_a_row = errors_in_a_row + 1 if result.error else 0
                    if errors_in_a_row >= ERRORS_BEFORE_GIVING_UP:
                        run.problem = (
                            f"Stopped after {errors_in_a_row} errors in a row. {fields['error']}"
                        )
                        run.stopped.set()

        workers = [threading.Thread(target=take_trials, daemon=True) for _ in range(concurrency)]
        for worker in workers:
            worker.start()
        try:
            while any(worker.is_alive() for worker in workers) or unsaved:
                next((each for each in workers if each.is_alive()), workers[0]).join(SAVE_SECONDS)
                with lock:
                    batch = dict(unsaved)
                    unsaved.clear()
                self.documents.put_all(RESULTS + run.id, batch)
        except SaysoError as error:
            run.problem = str(error)
            run.stopped.set()
