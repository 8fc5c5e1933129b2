"""What a gate says of a candidate."""

from dataclasses import dataclass, field
from typing import Any

from coevo.domain.paired import Paired


@dataclass(frozen=True)
class Decision:
    accepted: bool
    reason: str  # in points out of 100
    numbers: dict[str, Any] = field(default_factory=dict)
    scores: Paired | None = None  # what a whole candidate was judged by
