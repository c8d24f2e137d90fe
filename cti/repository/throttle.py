"""Limits on how often something may happen. They are kept in the database, for all servers."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from cti.errors import TooOftenError
from cti.repository import models


@dataclass(frozen=True)
class Rate:
    what: str
    most: int
    minutes: int

    def count(self, who: object) -> models.Tally:
        """Raises TooOftenError past the limit. Deleting the tally takes the event back."""
        now, tallies = timezone.now(), models.Tally.objects
        key = hashlib.sha256(f"{self.what} {who}".encode(errors="replace")).hexdigest()
        tallies.filter(expires__lte=now).delete()
        # Written before it is counted, so that requests at the same moment see each other.
        own = tallies.create(key=key, expires=now + timedelta(minutes=self.minutes))
        if tallies.filter(key=key).count() <= self.most:
            return own
        oldest = tallies.filter(key=key).earliest("expires")
        own.delete()
        seconds = math.ceil((oldest.expires - now).total_seconds())
        raise TooOftenError(
            f"Too many {self.what}: the limit is {self.most:,} in {self.minutes} minutes. "
            f"Try again in {math.ceil(seconds / 60)} min.",
            seconds,
        )
