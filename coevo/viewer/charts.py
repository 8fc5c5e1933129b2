"""Where things go in the charts. The templates draw them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from coevo.operations.browse.record import Row


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, least: float = 0.02) -> "Axis":
        found = list(values) or [0.0]
        margin = max(least, 0.12 * (max(found) - min(found)))
        return cls(min(found) - margin, max(found) + margin, start, end)

    def __call__(self, value: float) -> float:
        share = (min(self.high, max(self.low, value)) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 2)

    def ticks(self, most: int = 5, smallest: float = 0.0) -> list[float]:
        rough = max(smallest, (self.high - self.low) / most)
        power = 10 ** math.floor(math.log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough)
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def interval_axis(intervals: Iterable[Row]) -> Axis:
    """In percent of a row's width, always with zero in sight."""
    ends = [row[end] for row in intervals for end in ("low", "high") if row.get(end) is not None]
    return Axis.around([0.0, *ends], 2, 98, least=0.005)


def timeline(decisions: list[Row], edits: list[Row], steps: int) -> Row:
    """A line joins scores only while one generator is in force."""
    scored = [d for d in decisions if d["kind"] == "solver" and "before" in d["numbers"]]
    x = Axis(-0.4, max(steps, 1) + 0.6, 96, 990)
    y = Axis.around((d["numbers"][side] for d in scored for side in ("before", "after")), 190, 30, least=0.04)
    changes = [d for d in decisions if d["kind"] == "generator" and d["accepted"]]
    starts = [x.start, *(x(d["step"] + 0.3) for d in changes)]
    began = dict(zip([0, *(d["version"] for d in changes)], starts, strict=True))
    eras = zip(began, starts, [*starts[1:], x.end], strict=True)
    lines = []
    for generator, group in groupby(scored, key=lambda d: d["generator"]):
        points = [(x(d["step"]), y(d["numbers"][s])) for d in group for s in ("before", "after")[: 1 + d["accepted"]]]
        points.insert(0, (began[generator], points[0][1]))
        lines.append({"generator": generator, "points": " ".join(f"{a},{b}" for a, b in points)})
    return {
        "x": x,
        "y": y,
        "eras": [{"generator": generator, "start": start, "end": end} for generator, start, end in eras],
        "lines": lines,
        "scored": scored,
        "generators": [d for d in decisions if d["kind"] == "generator"],
        "edits": edits,
        "bar": min(14.0, 0.35 * (x(1) - x(0))),
        "tallest": max((max(e["kept"], e["dropped"]) for e in edits), default=1) or 1,
    }


def plane(decisions: list[Row]) -> Row:
    """Each gain is in units of its own threshold, since the thresholds follow each trial's noise."""
    points = []
    for d in (d for d in decisions if d["kind"] == "generator"):
        found = [d["numbers"].get(name, {}) for name in ("structural", "contrastive")]
        if any("delta" in objective and "gain" in objective for objective in found):
            points.append(d | {"at": [_in_thresholds(objective) for objective in found]})
    return {"x": Axis(-3.4, 4.4, 44, 410), "y": Axis(-3.4, 4.4, 290, 10), "points": points}


def _in_thresholds(objective: Row) -> float | None:
    """1 is delta, and -1 is the greatest loss allowed. Beyond them the scale is logarithmic."""
    if "gain" not in objective or "delta" not in objective:
        return None
    units = objective["gain"] / max(1e-6, objective["delta"] if objective["gain"] >= 0 else objective["eta"])
    return float(units if abs(units) <= 1 else math.copysign(min(3.0, 1 + math.log2(abs(units))), units))
