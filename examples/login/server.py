"""A login server with a planted bug, which docs/tutorial.md finds."""

from collections.abc import Callable


class Server:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.misses = 0
        self.locked_until = 0.0
        self.logged_in = False

    def handle(self, request: str) -> str:
        """Answers `LOGIN 1234` or `LOGOUT`; an empty reply means that it was ignored."""
        command, _, pin = request.partition(" ")
        if command == "LOGOUT" and self.logged_in:
            self.logged_in = False
            return "BYE"
        if command != "LOGIN" or self.logged_in:
            return ""
        if self.clock() < self.locked_until:
            self.locked_until = self.clock() + 30  # The bug: each attempt extends the lock.
            return "LOCKED"
        if pin == "2468":
            self.misses, self.logged_in = 0, True
            return "WELCOME"
        self.misses += 1
        if self.misses < 3:
            return f"WRONG {3 - self.misses}"
        self.misses, self.locked_until = 0, self.clock() + 30
        return "LOCKED"
