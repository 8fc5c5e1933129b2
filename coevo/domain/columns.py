"""Which column of a data file holds what."""

from pydantic import BaseModel, ConfigDict


class Columns(BaseModel):
    """The `[columns]` table of a task file. A column left unset is found by its usual names."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    question: str | None = None
    context: str | None = None
    reference: str | None = None
    gold: str | None = None
    split: str | None = None
    group: str | None = None
    answer: str | None = None  # read by `coevo grade` and `coevo calibrate`
