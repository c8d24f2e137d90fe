"""Noticing from a settled kernel's times that the application's data have changed."""

import math
import statistics
from collections import deque

PAUSE_SECONDS, MAX_UNWATCHED = 0.05, 500
"""A call is timed after so much of the kernel's time, or after so many calls."""
IN_A_ROW, DRIFT = 5, 2.0
"""The data have changed if so many times are off by this factor."""


class Watch:
    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=IN_A_ROW)
        self._usual_seconds: float | None = None
        self.has_drifted = False

    def add(self, seconds: float) -> int:
        """Gives the number of calls that may go by before the next is timed."""
        self._recent.append(seconds)
        if self._usual_seconds is None:
            if len(self._recent) == IN_A_ROW:
                self._usual_seconds = statistics.median(self._recent)
                self._recent.clear()
        elif self._usual_seconds / DRIFT <= seconds <= self._usual_seconds * DRIFT:
            self._recent.clear()
            pause = PAUSE_SECONDS / max(self._usual_seconds, PAUSE_SECONDS / MAX_UNWATCHED)
            return math.ceil(pause)
        else:
            self.has_drifted = len(self._recent) == IN_A_ROW
        return 0
