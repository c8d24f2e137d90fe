"""How long work tells a terminal or a job's log what it is doing."""


class Progress:
    """This one tells nobody."""

    def say(self, message: str) -> None:
        """A line worth keeping."""

    def working(self, activity: str, done: int = 0, total: int | None = None) -> None:
        """What is going on now."""


SILENT = Progress()
