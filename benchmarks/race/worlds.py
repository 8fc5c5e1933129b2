"""The budgets and the worlds. Settings are chosen on some worlds, and reported on the others."""

from dataclasses import replace

from benchmarks.simulator import World

SMALL, LARGE = 1_000_000, 4_000_000
QUESTIONS = 200

_EVEN = World(useful=0.5, harmful=0.6)  # the average edit does about as much harm as good
_CROWDED = {"tactics": 3, "overlap": 0.6, "clash": 0.3, "dilution": 0.03}

TUNING = {
    "even": _EVEN,
    "mild": World(useful=0.6, harmful=0.4, missed=4, aspect_sizes=(2,)),
    "rough": World(useful=0.4, harmful=0.8, flip=0.15, mistagged=0.2, missed=10),
    "ripe": replace(_EVEN, start=0.8, overlap=0.4, clash=0.15, dilution=0.01, tactics=6),
}
REPORTED = {
    "edits help": World(useful=0.7, harmful=0.3),
    "edits harm": World(useful=0.3, harmful=0.9),
    "noisy judge": replace(_EVEN, flip=0.22),
    "few aspects": replace(_EVEN, aspect_sizes=(4,)),
    "uneven, mistagged": replace(_EVEN, aspect_sizes=(1, 1, 7, 2), mistagged=0.35),
    "diffuse": replace(_EVEN, diffuse=True),
    "edits clash": replace(_EVEN, **_CROWDED),
    "starts at 0.88": replace(_EVEN, start=2.5),
    "misses much": replace(_EVEN, missed=15),
    "misses nothing": replace(_EVEN, missed=0),
}
