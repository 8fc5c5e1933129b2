"""Trying every role with one small call."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from coevo.domain.errors import Stopped
from coevo.domain.events import Listener
from coevo.domain.task import ROLES, Role
from coevo.operations.setup import Setup
from coevo.services.models.journal import Journal
from coevo.services.models.prices import price_of
from coevo.services.models.roster import check_models, open_roster
from coevo.services.store.database import Store
from coevo.work.preflight import try_endpoint

_PATIENCE = 5  # seconds


@dataclass(frozen=True)
class Checkup:
    role: Role
    model: str
    ok: bool
    finding: str


async def doctor(setup: Setup, store: Path, listener: Listener) -> list[Checkup]:
    """Unlike a run's own check, it goes on past a role that fails."""
    roles = setup.modelled(ROLES)
    check_models(setup.task, roles)
    checkups = [Checkup(role, function.name, True, "loads") for role, function in setup.functions.roles.items()]
    with Store(store, create=True) as opened:
        journal = Journal(opened, f"doctor-{secrets.token_hex(4)}", setup.task, listener)
        tried = set()
        async with open_roster(roles, journal) as roster:
            for endpoint in (endpoint for seats in roster.values() for endpoint in seats):
                silent = endpoint.server in tried and not endpoint.server.answered_at  # so wait for it only once
                endpoint.outage = 0 if silent else min(endpoint.outage, _PATIENCE)
                tried.add(endpoint.server)
                try:
                    call = await try_endpoint(endpoint, setup.task)
                    price = "price known" if price_of(endpoint.model) else "price unknown"
                    checkups.append(Checkup(endpoint.role, call.model, True, f"{call.seconds:.2f} s, {price}"))
                except Stopped as error:
                    checkups.append(Checkup(endpoint.role, endpoint.model.name, False, str(error)))
                    journal.carry_on()
    return checkups
