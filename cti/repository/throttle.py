"""Limits on how often something may happen. They are kept in the database, for all servers."""

import contextlib
import hashlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Min, Sum
from django.utils import timezone

from cti.errors import TooOftenError
from cti.repository import models


@dataclass(frozen=True)
class Rate:
    what: str
    most: float
    minutes: int

    def count(self, who: object) -> models.Tally:
        """Raises TooOftenError past the limit. Deleting the tally takes the event back."""
        now, tallies = timezone.now(), models.Tally.objects
        key = hashlib.sha256(f"{self.what} {who}".encode(errors="replace")).hexdigest()
        tallies.filter(expires__lte=now).delete()
        # Written before it is counted, so that requests at the same moment see each other.
        own = tallies.create(key=key, expires=now + timedelta(minutes=self.minutes))
        counted = tallies.filter(key=key).aggregate(amount=Sum("amount"), end=Min("expires"))
        if counted["amount"] <= self.most:
            return own
        own.delete()
        seconds = math.ceil((counted["end"] - now).total_seconds())
        raise TooOftenError(
            f"Too many {self.what}: the limit is {self.most:,.0f} in {self.minutes} minutes. "
            f"Try again in {math.ceil(seconds / 60)} min.",
            seconds,
        )

    @contextlib.contextmanager
    def timing(self, who: object) -> Iterator[None]:
        """Counts the seconds that the block takes; one, until it has ended."""
        tally, start = self.count(who), time.monotonic()
        try:
            yield
        finally:
            models.Tally.objects.filter(id=tally.id).update(amount=time.monotonic() - start)
