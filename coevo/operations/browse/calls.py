"""The calls behind any number."""

from coevo.operations.browse.record import NotFound, Page, Record, Row

_SOURCES = {"rollout": "rollouts", "audit": "structural_audits", "tie": "near_ties"}
_LISTED = "id, step, role, purpose, status, prompt_tokens, completion_tokens, seconds, substr(reply, 1, 200) AS reply"


def by_role(record: Record) -> list[Row]:
    return record.select(
        "SELECT role, count(*) AS count, sum(status != 'ok') AS failed, sum(prompt_tokens) AS prompt, "
        "sum(completion_tokens) AS completion, CASE WHEN count(usd) = count(*) THEN total(usd) END AS usd, "
        "total(seconds) AS seconds FROM journal WHERE job = ? GROUP BY role"
    )


def listing(record: Record, role: str, step: int | None, failed: bool, page: int) -> Page:
    chosen = (
        "SELECT id FROM journal INDEXED BY journal_sums WHERE job = ?1 AND (?2 = '' OR role = ?2) "
        "AND (?3 IS NULL OR step = ?3) AND (NOT ?4 OR status != 'ok')"
    )
    found = record.page(f"{chosen} ORDER BY id", page, role, step, failed)
    rows = [record.one(f"SELECT {_LISTED} FROM journal WHERE job = ? AND id = ?", row["id"]) for row in found.rows]
    return Page(rows, page, found.more)


def behind(record: Record, source: str, id: int) -> list[Row]:
    if source not in _SOURCES:
        raise NotFound
    keys = record.one(f"SELECT calls FROM {_SOURCES[source]} WHERE run_id = ? AND id = ?", id)["calls"]
    found = (row for key in keys for row in record.select("SELECT * FROM journal WHERE job = ? AND key = ?", key))
    return sorted(found, key=lambda row: row["id"])


def call(record: Record, id: int) -> Row:
    return record.one("SELECT * FROM journal WHERE job = ? AND id = ?", id)
