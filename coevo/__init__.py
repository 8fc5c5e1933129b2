"""Evolve a system prompt and its rubric generator together, with evidence you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coevo import checks as checks
    from coevo.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The interface loads on first use, so that `coevo --help` starts at once."""
    if name == "checks":
        return import_module("coevo.checks")
    if name.startswith("_") or name in ("api", "cli") or name not in import_module("coevo.api").__all__:
        raise AttributeError(f"module 'coevo' has no attribute '{name}'")
    return getattr(import_module("coevo.api"), name)
