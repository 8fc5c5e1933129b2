"""Serves a simulated endpoint until its standard input closes: python -m benchmarks.simulator"""

import argparse
import json
import sys

from benchmarks.simulator import Simulator, World

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--latency", type=float, default=0.0)
parser.add_argument("--capacity", type=int)
parser.add_argument("--world", type=json.loads, default={}, help="settings of World, as JSON")
options = parser.parse_args()

with Simulator(World(**options.world), None, options.latency, options.capacity, options.port, keep=False) as simulator:
    print(simulator.url, flush=True)
    sys.stdin.read()
