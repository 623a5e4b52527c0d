"""A person at a terminal."""

import os
import select
import signal
import subprocess

PATIENCE = 90


class Screen:
    def __init__(self, command, env):
        self._ours, theirs = os.openpty()
        self.process = subprocess.Popen(
            command,
            env=env,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            # A test run in the background would hand down an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(theirs)
        self._bytes, self._position = b"", 0

    @property
    def text(self):
        return self._bytes.decode(errors="replace")

    def shows(self, words):
        """Wait for these words, after the last that were waited for."""
        while (found := self._bytes.find(words.encode(), self._position)) < 0:
            assert self._read(), f"It ended without showing {words!r}:\n{self.text}"
        self._position = found + len(words.encode())

    def type(self, text):
        os.write(self._ours, text.encode())

    def answer(self, question, text):
        self.shows(question)
        self.type(text + "\n")

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def exit_code(self):
        while self._read():
            pass
        assert "Traceback" not in self.text
        return self.process.wait(PATIENCE)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def _read(self):
        assert select.select([self._ours], [], [], PATIENCE)[0], f"It hangs:\n{self.text}"
        try:
            piece = os.read(self._ours, 65536)
        except OSError:  # the other end has closed
            piece = b""
        self._bytes += piece
        return bool(piece)
