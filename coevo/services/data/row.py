"""A row of any format, and where it came from."""

from dataclasses import dataclass
from typing import Any

from coevo.domain.errors import InputError
from coevo.domain.gold import Gold


class BadValue(Exception):
    """What is wrong with a value. Whoever knows the file and the row turns it into an InputError."""


@dataclass(frozen=True, slots=True)
class Place:
    name: str
    unit: str  # what the user's editor counts: row, line, record or item

    def error(self, number: int, problem: object) -> InputError:
        return InputError(f"{self.name}, {self.unit} {number}: {problem}")


@dataclass(slots=True)
class Row:
    place: Place
    number: int
    cells: dict[str, Any]
    # Set by the benchmarks that keep these outside the record.
    gold: Gold | None = None
    earlier_turns: tuple[str, ...] = ()

    def error(self, problem: object) -> InputError:
        return self.place.error(self.number, problem)
