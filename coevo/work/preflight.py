"""One small call for each role, before real money is spent."""

from coevo.domain.errors import Unusable
from coevo.domain.task import Task
from coevo.services.models.endpoint import PING, Endpoint
from coevo.services.models.request import Request
from coevo.services.models.roster import Roster
from coevo.services.store.calls import PROBE, Call
from coevo.work.flow import together
from coevo.work.schemas import BOOLEAN, record

_JSON = Request(
    PROBE,
    [
        {"role": "system", "content": "Reply with JSON alone."},
        {"role": "user", "content": 'Reply with {"ok": true}'},
    ],
    record(ok=BOOLEAN),
)
_TEXT = Request(PROBE, [{"role": "system", "content": "Reply with one word."}, *PING.messages])
_TOKEN = Request(PROBE, _TEXT.messages, logprobs=True)


async def preflight(roster: Roster, task: Task) -> None:
    """Each server's first call goes alone, so that a refusal is met once and not by every role."""
    endpoints = sorted((e for seats in roster.values() for e in seats), key=lambda e: _probe(e, task) is not _JSON)
    firsts = {id(e.server): e for e in reversed(endpoints)}.values()
    await together(try_endpoint(endpoint, task) for endpoint in firsts)
    await together(try_endpoint(endpoint, task) for endpoint in endpoints)


async def try_endpoint(endpoint: Endpoint, task: Task) -> Call:
    request = _probe(endpoint, task)
    cure = 'Set mode = "structured" under [grading].' if request.logprobs else f"Check [roles.{endpoint.role}]."
    try:
        call = await endpoint.ask(request, lambda call: call)
    except Unusable as error:
        problem = str(error)
    else:
        if call.said_nothing:
            problem, cure = (
                "reasoning used up the cap on its reply",
                "Raise max_tokens (--max-tokens), or leave it out.",
            )
        elif request.logprobs and not call.logprobs:
            problem = "its reply has no logprobs"
        else:
            return call
    endpoint.journal.log.forget(endpoint.key(request))
    raise endpoint.stop(f"failed a first small call: {problem}", cure)


def _probe(endpoint: Endpoint, task: Task) -> Request:
    if task.grading.mode == "logprobs" and endpoint.role in ("judge", "contrastive_auditor", "evaluator"):
        return _TOKEN
    return _TEXT if endpoint.role == "solver" else _JSON
