"""Carrying out runs in the background, and keeping their results as they come."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from agent.core.errors import SaysoError
from agent.core.jsontext import Json
from agent.core.redaction import Redactor
from agent.lab.runs import Plan, Result, Trial, try_once
from agent.models.reply import Draft, Model
from agent.store.documents import Documents

PLANS, SHELF, RESULTS = "lab plan", "lab runs of ", "lab results of "
SAVE_SECONDS = 0.1
ERRORS_BEFORE_GIVING_UP = 10


@dataclass
class Run:
    id: str
    plan: Plan
    results: dict[Trial, Result] = field(default_factory=dict)
    stopped: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event | None = None
    """Not the thread itself: Ctrl+C during a `join` marks a live thread as ended."""
    problem: str = ""
    inherited: int = 0
    """How many answers it had when it was resumed."""

    @property
    def running(self) -> bool:
        return bool(self.ended and not self.ended.is_set())

    @property
    def so_far(self) -> list[Result]:
        return sorted(self.results.copy().values(), key=lambda result: result.trial)

    @property
    def remaining(self) -> list[Trial]:
        """What has no answer yet. A provider's error is worth another try."""
        answered = {result.trial for result in self.so_far if not result.error}
        return [trial for trial in self.plan.trials() if trial not in answered]

    def wait(self, on_progress: Callable[[int], object] = lambda done: None) -> None:
        while self.ended and self.running:
            self.ended.wait(0.1)
            on_progress(len(self.results))

    def stop(self) -> None:
        """Keep what has come, without waiting for the requests that are under way."""
        self.stopped.set()
        self.wait()


@dataclass
class Bench:
    documents: Documents
    redact: Redactor
    _live: dict[str, Run] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def create(self, run_id: str, plan: Plan, owner: str) -> Run:
        stored = plan.model_dump(mode="json", exclude_defaults=True)
        self.documents.put(PLANS, run_id, self.redact.within(stored))
        title = self.redact.known(plan.title)
        label = {"title": title, "at": time.time(), "size": plan.size, "digest": plan.digest}
        self.documents.put(SHELF + owner, run_id, label)
        return Run(run_id, plan)

    def load(self, run_id: str) -> Run:
        if run := self._live.get(run_id):
            return run
        results = map(Result.model_validate, self.documents.all(RESULTS + run_id).values())
        plan = Plan.model_validate(self.documents.get(PLANS, run_id))
        return Run(run_id, plan, {result.trial: result for result in results})

    def delete(self, run_id: str, owner: str) -> None:
        if run := self._live.pop(run_id, None):
            run.stop()
        self.documents.delete(SHELF + owner, run_id)
        self.documents.delete(PLANS, run_id)
        self.documents.delete(RESULTS + run_id)

    def start(self, run: Run, models: Sequence[Model], concurrency: int) -> Run:
        """Begin, or go on with, whatever has no answer yet."""
        with self._lock:
            self._live = {key: each for key, each in self._live.items() if each.running}
            if run.id not in self._live:
                answers = {result.trial: result for result in run.so_far if not result.error}
                fresh = Run(
                    run.id, run.plan, answers, ended=threading.Event(), inherited=len(answers)
                )
                arguments = fresh, models, concurrency
                threading.Thread(target=self._work, args=arguments, daemon=True).start()
                self._live[run.id] = fresh
            return self._live[run.id]

    def _work(self, run: Run, models: Sequence[Model], concurrency: int) -> None:
        waiting, arrived = deque(run.remaining), SimpleQueue[Result]()
        recent_errors = deque[str](maxlen=ERRORS_BEFORE_GIVING_UP)

        def take_trials() -> None:
            with suppress(IndexError):  # nothing is left
                while not run.stopped.is_set():
                    trial = waiting.popleft()
                    result = try_once(run.plan, trial, models[trial[0]], Draft(stopped=run.stopped))
                    if not (result.error and run.stopped.is_set()):
                        arrived.put(result)
                        note(result.error)

        def note(error: str) -> None:
            recent_errors.append(error)
            if recent_errors.count("") == 0 and len(recent_errors) == recent_errors.maxlen:
                run.problem = (
                    f"Stopped after {recent_errors.maxlen} errors in a row. {self.redact(error)}"
                )
                run.stopped.set()

        # Daemon threads: a pool's would hold the process open while a provider stalls.
        workers = [threading.Thread(target=take_trials, daemon=True) for _ in range(concurrency)]
        for worker in workers:
            worker.start()
        try:
            for worker in workers:
                while worker.is_alive() and not run.stopped.is_set():
                    worker.join(SAVE_SECONDS)
                    self._save(run, arrived)
            self._save(run, arrived)
        except SaysoError as error:
            run.problem = str(error)
            run.stopped.set()
        finally:
            assert run.ended
            run.ended.set()

    def _save(self, run: Run, arrived: SimpleQueue[Result]) -> None:
        batch: dict[str, Json] = {}
        with suppress(Empty):
            while result := arrived.get_nowait():
                fields = self.redact.within(result.model_dump(mode="json", exclude_defaults=True))
                batch[str(result.trial)] = fields | {"error": self.redact(result.error)}
        self.documents.put_all(RESULTS + run.id, batch)
        run.results |= {
            result.trial: result for result in map(Result.model_validate, batch.values())
        }
