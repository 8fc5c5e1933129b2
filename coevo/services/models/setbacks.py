"""What has gone wrong with one request so far, and how long to wait before it is sent again."""

import random
import time
from collections import Counter
from dataclasses import dataclass, field

from coevo.services.models.faults import Fault, Kind

FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 15.0


@dataclass
class Setbacks:
    cap: int | None = None  # set where this request leaves no room for the usual one
    faults: Counter[Kind] = field(default_factory=Counter)
    strikes: int = 0  # failures while the server answered others
    first_at: float = 0.0
    last_at: float = 0.0
    wait: float = 0.0

    def add(self, fault: Fault) -> None:
        self.faults[fault.kind] += 1
        self.last_at = time.monotonic()
        self.first_at = self.first_at or self.last_at
        backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2.0 ** min(self.faults.total() - 1, 10))
        self.wait = fault.retry_after + backoff * random.uniform(0.25, 1)

    def casts_doubt(self, fault: Fault) -> bool:
        """Whether the request itself, and not the server, may be to blame for this fault."""
        often = self.faults.total() > 5 or self.faults[Kind.TIMEOUT] > 1
        return often and fault.kind not in (Kind.BUSY, Kind.UNREACHABLE)

    @property
    def hopeless(self) -> bool:
        return self.strikes >= 3 or self.faults[Kind.BLANK] >= 3
