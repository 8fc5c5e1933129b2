"""Common code checks. Each makes a judge, for `checks`, `constraints`, `judge` or `evaluator`."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

from jsonschema import Draft202012Validator
from pydantic import NonNegativeInt, PositiveInt, validate_call

from coevo.domain import text as texts
from coevo.domain.rubric import Case, Rubric

# ASCII, since Chinese puts no space before a number.
_NUMBER = re.compile(r"(?<!\w)(?<!\d\.)-?(?:\d+(?:,\d{3})*(?:\.\d+)?|(?<!\.)\.\d+)", re.ASCII)


@dataclass(frozen=True)
class Check:
    criterion: str  # what the rewriter is told was missed
    spec: dict[str, Any]  # how a task file would name it, so that any process can resume the run
    test: Callable[[Case], Any]
    needs_reference: bool = False
    rubric: Rubric = ()  # if it grades several criteria of its own, and not one
    gist: Callable[[Case], str] | None = None  # all of an answer that it looks at

    def __call__(self, case: Case) -> Any:
        return self.test(case)


@validate_call
def length(min_words: NonNegativeInt = 0, max_words: PositiveInt | None = None) -> Check:
    """A Chinese character counts as a word."""

    def test(case: Case) -> tuple[bool, str]:
        count = texts.length(case.answer)
        return min_words <= count and (max_words is None or count <= max_words), f"{count} words"

    bounds = [f"at least {min_words}"] * bool(min_words) + [f"at most {max_words}"] * (max_words is not None)
    if not bounds:
        raise ValueError("give min_words or max_words")
    if max_words and min_words > max_words:
        raise ValueError("min_words is over max_words")
    spec = {"use": "length", "min_words": min_words, "max_words": max_words}
    return Check(f"The answer has {' and '.join(bounds)} words.", spec, test)


@validate_call
def pattern(regex: str, forbidden: bool = False) -> Check:
    compiled = re.compile(regex)

    def test(case: Case) -> tuple[bool, str]:
        found = compiled.search(case.answer)
        return bool(found) != forbidden, f"found {found[0]!r}" if found else "no match"

    spec = {"use": "pattern", "regex": regex, "forbidden": forbidden}
    return Check(f"The answer {'does not match' if forbidden else 'matches'} the pattern {regex}", spec, test)


@validate_call
def contains(text: str, forbidden: bool = False) -> Check:
    """In any letter case."""

    def test(case: Case) -> tuple[bool, str]:
        found = text.casefold() in case.answer.casefold()
        return found != forbidden, "present" if found else "absent"

    spec = {"use": "contains", "text": text, "forbidden": forbidden}
    return Check(f'The answer {"does not contain" if forbidden else "contains"} "{text}".', spec, test)


def valid_json() -> Check:
    return Check("The answer is valid JSON, with nothing around it.", {"use": "valid_json"}, json_schema({}).test)


def json_schema(schema: Mapping[str, Any]) -> Check:
    Draft202012Validator.check_schema(dict(schema))
    validator = Draft202012Validator(schema)

    def test(case: Case) -> tuple[bool, str]:
        try:
            value = json.loads(case.answer, parse_constant=int)  # int() refuses NaN, which is not JSON
        except ValueError as error:
            return False, f"not JSON: {error}"
        problem = next(validator.iter_errors(value), None)
        return problem is None, problem.message if problem else "valid"

    criterion = f"The answer is JSON that fits this schema, with nothing around it: {json.dumps(schema)}"
    return Check(criterion, {"use": "json_schema", "schema": dict(schema)}, test)


def exact_answer() -> Check:
    """A numeric reference must equal the answer's last number; any other, the whole answer, in any letter case."""

    def expected(case: Case) -> str:
        return case.reference.rpartition("####")[2].strip()

    def gist(case: Case) -> str:
        if not _NUMBER.fullmatch(expected(case)):
            return _bare(case.answer)
        return "".join(map(_plain_number, _NUMBER.findall(case.answer.replace("−", "-"))[-1:]))

    def test(case: Case) -> tuple[bool, str]:
        if not (wanted := expected(case)):
            raise ValueError("this row has no reference")
        if not _NUMBER.fullmatch(wanted):
            same = gist(case) == _bare(wanted)
            return same, "matches the reference" if same else "differs from the reference"
        same = (last := gist(case)) == _plain_number(wanted)
        return same, f"ends with {last}, which is {'right' if same else 'wrong'}" if last else "gives no number"

    return Check("The final answer is correct.", {"use": "exact_answer"}, test, needs_reference=True, gist=gist)


def _plain_number(text: str) -> str:
    """One spelling for each value: 1,200.50 is 1200.5."""
    value = Decimal(text.replace(",", "")).normalize(Context(prec=len(text)))
    return f"{value:f}" if value else "0"


def _bare(text: str) -> str:
    """Only the marks around a sentence go: C++ is not C."""
    return " ".join(text.casefold().split()).strip(" .!。！*`\"'")


BUILT_IN: dict[str, Callable[..., Check]] = {
    check.__name__: check for check in (length, pattern, contains, valid_json, json_schema, exact_answer)
}
