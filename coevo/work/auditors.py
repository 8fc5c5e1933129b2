"""The two auditors, as models or as a user's functions."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from coevo.domain.audits import Adequacy, PairCase, Preference, RubricCase
from coevo.domain.errors import Unusable
from coevo.domain.task import Grading
from coevo.services.functions import Function
from coevo.services.models.journal import Journal
from coevo.work.asking import Asker
from coevo.work.flow import both
from coevo.work.judges import unit_score, with_reason
from coevo.work.schemas import NOTE, one_of, record, whole

StructuralAuditor = Callable[[RubricCase, int], Awaitable[Adequacy]]

_AUDIT = record(rationale=NOTE, bad_answer=NOTE, repair=NOTE, adequacy=whole(0, 10))
_LEANS = {"A": 1.0, "B": -1.0, "neither": 0.0}
_CHOICE = record(reason=NOTE, better=one_of(_LEANS))


def model_structural_auditor(asker: Asker) -> StructuralAuditor:
    async def audit(case: RubricCase, sample: int) -> Adequacy:
        found = await asker.json("structural_audit", _AUDIT, sample, question=case.asked, criteria=case.rubric)
        notes = found["rationale"], found["bad_answer"], found["repair"]
        return Adequacy(case.asked, case.rubric, found["adequacy"] / 10, *notes)

    return audit


def function_structural_auditor(function: Function, journal: Journal) -> StructuralAuditor:
    def plain(result: Any) -> tuple[float, str]:
        adequacy, reason = with_reason(result, "adequacy")
        return unit_score(adequacy), reason

    async def audit(case: RubricCase, sample: int) -> Adequacy:
        request = asdict(case) | {"sample": sample}
        found = await function.journalled(journal, "structural_auditor", request, (case,), plain)
        return Adequacy(case.asked, case.rubric, *found)

    return audit


@dataclass(frozen=True)
class Chooser:
    """Says which of two answers is better, without a rubric."""

    lean: Callable[[PairCase], Awaitable[tuple[float, str]]]  # from 1, the first, to -1, the second; and why
    threshold: float = 0.75  # of the mean lean: by default, both orders must agree

    async def prefer(self, case: PairCase) -> Preference | None:
        (one, reason), (other, _) = await self._both_orders(case)
        lean = (one - other) / 2
        if abs(lean) < self.threshold:
            return None
        better, worse = (case.first, case.second) if lean > 0 else (case.second, case.first)
        return Preference(case.asked, better, worse, reason)

    async def leans(self, case: PairCase) -> tuple[float, float]:
        (one, _), (other, _) = await self._both_orders(case)
        return one, other

    async def _both_orders(self, case: PairCase) -> tuple[tuple[float, str], tuple[float, str]]:
        return await both(self.lean(case), self.lean(replace(case, first=case.second, second=case.first)))


def model_chooser(asker: Asker, grading: Grading) -> Chooser:
    def shown(case: PairCase) -> dict[str, Any]:
        return {"description": case.description, "question": case.asked, "first": case.first, "second": case.second}

    async def by_choice(case: PairCase) -> tuple[float, str]:
        found = await asker.json("preference", _CHOICE, 0, **shown(case))
        return _LEANS[found["better"]], found["reason"]

    async def by_logprobs(case: PairCase) -> tuple[float, str]:
        return 2 * await asker.probability("preference_token", ("A", "B"), 0, **shown(case)) - 1, ""

    # Averaging the two orders cancels a liking for the first place, so a small lean means something.
    return Chooser(by_logprobs, threshold=0.04) if grading.mode == "logprobs" else Chooser(by_choice)


def function_chooser(function: Function, journal: Journal) -> Chooser:
    def plain(result: Any) -> tuple[float, str]:
        choice, reason = with_reason(result, "better")
        if choice not in ("first", "second", "neither", None):
            raise Unusable(f"it gave {choice!r:.80}, not 'first', 'second' or 'neither'")
        return {"first": 1.0, "second": -1.0}.get(choice, 0.0), reason

    async def lean(case: PairCase) -> tuple[float, str]:
        value, reason = await function.journalled(journal, "contrastive_auditor", asdict(case), (case,), plain)
        return value, reason

    return Chooser(lean)
