"""Judges: each gives a grade to every criterion of a case's rubric."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

from coevo.domain.errors import Unusable
from coevo.domain.rubric import Case, Grade, Rubric
from coevo.domain.task import Grading, Role
from coevo.domain.text import encodable
from coevo.services.functions import Function
from coevo.services.models.journal import Journal
from coevo.work.asking import Asker
from coevo.work.flow import together
from coevo.work.schemas import NOTE, one_of, record

# From a case and a sample number. It raises Unusable rather than guess.
Judge = Callable[[Case, int], Awaitable[list[Grade]]]

_LEVELS = {"not_met": 0.0, "partly_met": 0.5, "fully_met": 1.0}
_GRADE = record(evidence=NOTE, grade=one_of(_LEVELS))
_REPEAT_STRIDE = 1_000_003  # keeps a repeat's sample number clear of all others


def model_judge(askers: Sequence[Asker], grading: Grading) -> Judge:
    make = logprob_judge if grading.mode == "logprobs" else structured_judge
    return averaged([make(asker) for asker in askers], grading.repeats)


def structured_judge(asker: Asker) -> Judge:
    async def judge(case: Case, sample: int) -> list[Grade]:
        reply = await asker.json(
            "judge", record(**{c.id: _GRADE for c in case.rubric}), sample,
            question=case.asked, answer=case.answer, criteria=case.rubric, reference=case.reference,
        )  # fmt: skip
        return [Grade(c, _LEVELS[reply[c.id]["grade"]], reply[c.id]["evidence"]) for c in case.rubric]

    return judge


def logprob_judge(asker: Asker) -> Judge:
    async def judge(case: Case, sample: int) -> list[Grade]:
        shown = {"question": case.asked, "answer": case.answer, "reference": case.reference}
        grades = []
        for criterion in case.rubric:  # in turn, so that the server's prefix cache serves all but the first
            value = await asker.probability("criterion", ("Yes", "No"), sample, criterion=criterion.text, **shown)
            grades.append(Grade(criterion, value, f"P(yes) = {value:.2f}"))
        return grades

    return judge


def averaged(panel: Sequence[Judge], repeats: int) -> Judge:
    """If one vote is missing the answer is unscored, since a strict member's absence would raise its score."""

    async def judge(case: Case, sample: int) -> list[Grade]:
        votes = await together(member(case, sample + n * _REPEAT_STRIDE) for member in panel for n in range(repeats))
        return [
            Grade(grades[0].criterion, fmean(g.value for g in grades), min(grades, key=lambda g: g.value).evidence)
            for grades in zip(*votes, strict=True)
        ]

    return judge if len(panel) * repeats > 1 else panel[0]


class FunctionJudge:
    """A user's function. It gives a grade for each criterion, or one score for the whole answer."""

    def __init__(self, function: Function, journal: Journal, role: Role) -> None:
        self.function, self.journal, self.role = function, journal, role

    async def __call__(self, case: Case, sample: int) -> list[Grade]:
        found = await self._result(case, sample, strict=True)
        marks = found.get("each") or [found["whole"]]
        return [Grade(c, value, reason) for c, (value, reason) in zip(case.rubric, marks, strict=True)]

    async def gives_one_score(self, case: Case) -> bool:
        return "whole" in await self._result(case, 0, strict=False)

    async def _result(self, case: Case, sample: int, strict: bool) -> dict[str, Any]:
        def plain(result: Any) -> dict[str, Any]:
            found = _read_result(result, case.rubric)
            if strict and "whole" in found and len(case.rubric) > 1:
                raise Unusable("it gave one score, though it gave a grade for each criterion before")
            return found

        if self.role != "evaluator" and not self.journal.task.judge_sees_reference:
            case = replace(case, reference="")  # a check stays blind when it serves in the verdict
        request = asdict(case) | {"sample": sample}
        found: dict[str, Any] = await self.function.journalled(self.journal, self.role, request, (case,), plain)
        return found


def _read_result(result: Any, rubric: Rubric) -> dict[str, Any]:
    result, reason = with_reason(result, "score")
    if isinstance(result, Mapping):
        result = [result.get(c.id, result.get(c.text)) for c in rubric]
    if not isinstance(result, list | tuple):
        return {"whole": [unit_score(result), reason]}
    if len(result) != len(rubric):
        raise Unusable(f"it gave {len(result)} grades for {len(rubric)} criteria")
    marks = (with_reason(item, "score") for item in result)
    return {"each": [[unit_score(value), own_reason or reason] for value, own_reason in marks]}


def with_reason(result: Any, key: str) -> tuple[Any, str]:
    """A user's function may give a value, a value and a reason, or a dict of both."""
    if isinstance(result, Mapping) and key in result:
        return result[key], encodable(str(result.get("reason") or ""))
    if isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], str | None):
        return result[0], encodable(result[1] or "")
    return result, ""


def unit_score(value: Any) -> float:
    if not hasattr(value, "__float__") or not 0 <= float(value) <= 1:
        raise Unusable(f"it gave {value!r:.80}, which is neither a bool nor a number from 0 to 1")
    return float(value)
