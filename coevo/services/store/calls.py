"""The journal table: one job's calls, and their sums."""

import json
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from coevo.domain.text import dollars
from coevo.services.store.database import Store, as_json_text

Status = Literal["ok", "unusable", "too-long", "lost"]
PROBE = "probe"  # the purpose of a call that only checks an endpoint


@dataclass
class Call:
    role: str
    purpose: str
    model: str
    is_function: bool = False
    status: Status = "ok"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    estimated: bool = False
    usd: float | None = None
    seconds: float = 0.0
    problem: str = ""
    cut_off: bool = False
    reply: str = ""
    logprobs: dict[str, float] | None = None  # of the likeliest first tokens

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def said_nothing(self) -> bool:
        """The cap was reached before the first word, as when reasoning uses it up."""
        return self.cut_off and not self.reply.strip()

    def failed(self, status: Status, problem: str) -> Self:
        self.status, self.problem = status, problem
        return self


@dataclass(frozen=True)
class Spend:
    calls: int = 0
    tokens: int = 0
    usd: float | None = 0.0  # None where any price is unknown

    def __add__(self, other: "Spend") -> "Spend":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Spend(self.calls + other.calls, self.tokens + other.tokens, usd)

    def __str__(self) -> str:
        cost = "cost unknown" if self.usd is None else dollars(self.usd)
        return f"{self.calls:,} calls, {self.tokens:,} tokens, {cost}"


@dataclass(frozen=True)
class Usage:
    """The calls of one role and purpose."""

    role: str
    purpose: str
    model: str
    is_function: bool
    calls: int
    usable: int
    failed: int
    prompt_tokens: int
    completion_tokens: int
    usd: float | None

    @property
    def spend(self) -> Spend:
        return Spend() if self.is_function else Spend(self.calls, self.prompt_tokens + self.completion_tokens, self.usd)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.role, self.purpose, self.model, self.is_function,
            self.calls + other.calls, self.usable + other.usable, self.failed + other.failed,
            self.prompt_tokens + other.prompt_tokens, self.completion_tokens + other.completion_tokens,
            None if self.usd is None or other.usd is None else self.usd + other.usd,
        )  # fmt: skip


_COLUMNS = [field.name for field in fields(Call)]
_INSERT = (
    f"INSERT INTO journal (job, key, step, commits, request, {', '.join(_COLUMNS)}) "
    f"VALUES ({', '.join('?' * (5 + len(_COLUMNS)))})"
)
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM journal WHERE job = ? AND key = ?"
_FAILED = "status IN ('unusable', 'too-long')"
# A failure that was forgotten is asked again, and so no longer counts, unless its step has been committed.
_SUMS = f"""
    SELECT max(id), role, purpose, model, is_function, count(*), sum(status = 'ok'),
           sum({_FAILED} AND (key IS NOT NULL OR :committed)), sum(prompt_tokens), sum(completion_tokens),
           CASE WHEN count(usd) = count(*) THEN total(usd) END
    FROM journal {{}} AND job = :job AND commits < :commits GROUP BY role, purpose, model
"""
_SUMS_SINCE = _SUMS.format("NOT INDEXED WHERE id > :after")
_SUMS_OF_ALL = _SUMS.format("INDEXED BY journal_sums WHERE commits >= :after")


class CallLog:
    def __init__(self, store: Store, job: str) -> None:
        self.store, self.job = store, job
        (first,) = store.execute("SELECT min(id) FROM journal WHERE job = ?", (job,)).fetchone()
        (last,) = store.execute("SELECT max(id) FROM journal").fetchone()
        self._summed_to = first - 1 if first else last or 0
        self._sums: dict[tuple[str, str, str], Usage] = {}

    def find(self, key: str) -> Call | None:
        row = self.store.execute(_SELECT, (self.job, key)).fetchone()
        if row is None:
            return None
        call = Call(*row)
        call.logprobs = row[-1] and json.loads(row[-1])
        return call

    def add(self, key: str | None, step: int, commits: int, request: Any, call: Call) -> None:
        values = [getattr(call, column) for column in _COLUMNS[:-1]]
        logprobs = as_json_text(call.logprobs) if call.logprobs else None
        self.store.execute(_INSERT, (self.job, key, step, commits, as_json_text(request), *values, logprobs))

    def mark_unusable(self, key: str, problem: str) -> None:
        sql = "UPDATE journal SET status = 'unusable', problem = ? WHERE job = ? AND key = ?"
        self.store.execute(sql, (problem, self.job, key))

    def forget(self, key: str) -> None:
        self.store.execute("UPDATE journal SET key = NULL WHERE job = ? AND key = ?", (self.job, key))

    def forget_failures(self, role: str, model: str) -> str:
        """Let a resume ask them again, and give the first one's problem. They stay counted."""
        failed = f"job = ? AND role = ? AND model = ? AND {_FAILED}"
        values = self.job, role, model
        sql = f"SELECT problem FROM journal WHERE {failed} ORDER BY key IS NULL, id LIMIT 1"
        first = self.store.execute(sql, values).fetchone()
        self.store.execute(f"UPDATE journal SET key = NULL WHERE {failed}", values)
        return str(first[0]) if first else ""

    def forget_failures_since(self, commits: int) -> None:
        sql = "UPDATE journal SET key = NULL WHERE job = ? AND status != 'ok' AND commits >= ?"
        self.store.execute(sql, (self.job, commits))

    def fill_in_price(self, role: str, model: str, input: float, output: float) -> None:
        """For the calls that were made before it was known."""
        unpriced = "job = ? AND role = ? AND model = ? AND usd IS NULL"
        sql = f"UPDATE journal SET usd = prompt_tokens * ? + completion_tokens * ? WHERE {unpriced}"
        self.store.execute(sql, (input, output, self.job, role, model))

    def usage(self) -> list[Usage]:
        return [Usage(*row[1:]) for row in self._summed(_SUMS_OF_ALL, 0)]

    def usage_of(self, commit: int) -> list[Usage]:
        return [Usage(*row[1:]) for row in self._summed(_SUMS_OF_ALL, commit, commit + 1)]

    def finished_usage(self, commits: int) -> list[Usage]:
        """Of the steps committed so far. These no longer change, so each row is summed once."""
        for last, *row in self._summed(_SUMS_SINCE, self._summed_to, commits):
            new = Usage(*row)
            key = new.role, new.purpose, new.model
            self._sums[key] = self._sums[key] + new if key in self._sums else new
            self._summed_to = max(self._summed_to, last)
        return list(self._sums.values())

    def recent_usage(self) -> list[Usage]:
        """Of the calls that `finished_usage` has not summed yet."""
        return [Usage(*row[1:]) for row in self._summed(_SUMS_SINCE, self._summed_to)]

    def _summed(self, sql: str, after: int, commits: int | None = None) -> list[Any]:
        committed = commits is not None
        values = {"after": after, "job": self.job, "commits": commits if committed else 2**62, "committed": committed}
        return self.store.execute(sql, values).fetchall()


def total(usage: list[Usage]) -> Spend:
    return sum((u.spend for u in usage), Spend())


def by_role(usage: list[Usage]) -> dict[str, Spend]:
    roles = dict.fromkeys(u.role for u in usage if not u.is_function)
    return {role: total([u for u in usage if u.role == role]) for role in roles}
