"""The demo's description as code. It scores the test questions, and neither loop ever sees it."""

import re
from typing import Any

POLICY = {
    "greets the customer": r"^\W*dear customer\b",
    "says thank you": r"\bthank(s| you)\b",
    "asks for the order number": r"\b(provide|send|share|give|confirm|need|have|what)\b[^.?!]*\border (number|id)\b",
}


def follows_policy(case: Any) -> tuple[float, str]:
    """The share of the policy's points that the answer meets."""
    missed = [point for point, pattern in POLICY.items() if not re.search(pattern, case.answer, re.IGNORECASE)]
    return 1 - len(missed) / len(POLICY), f"Missed: {'; '.join(missed)}." if missed else "Meets every point."
