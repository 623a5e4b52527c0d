"""Telling whoever is watching that something changed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ANY_CONVERSATION = "*"
Listener = Callable[[], object]


class Signals:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, tuple[Listener, ...]] = {}

    @contextmanager
    def listening(self, topic: str, listener: Listener) -> Iterator[None]:
        """A topic is a conversation's id, or ANY_CONVERSATION."""
        with self._lock:
            self._listeners[topic] = (*self._listeners.get(topic, ()), listener)
        try:
            yield
        finally:
            with self._lock:
                others = tuple(each for each in self._listeners.pop(topic) if each is not listener)
                if others:
                    self._listeners[topic] = others

    def topics(self) -> list[str]:
        with self._lock:
            return list(self._listeners)

    def notify(self, *topics: str) -> None:
        for topic in topics:
            for listener in self._listeners.get(topic, ()):
                listener()

    def notify_all(self) -> None:
        self.notify(*self.topics())
