"""An OpenAI-compatible endpoint that plays every role, in a world where true quality is known."""

from benchmarks.simulator.server import Simulator
from benchmarks.simulator.world import DESCRIPTION, World

__all__ = ["DESCRIPTION", "Simulator", "World"]
