"""How often the verdict says `improved`, where the truth is known: python -m benchmarks.verdicts

Answers and judges are simulated in memory. All that follows them is the product's own `Evaluation.report`: the
statistics, the preference in both orders, its veto, and the control of equal length.
"""

import argparse
import asyncio
import math
import random
import re
from dataclasses import dataclass, replace
from itertools import count
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from scipy.stats import binomtest

import coevo
from benchmarks.simulator import DESCRIPTION, Simulator, World
from coevo.domain.question import Example, Question
from coevo.domain.report import MeasureName
from coevo.domain.rubric import Answer, Marks, Rollout
from coevo.domain.skill import Skill
from coevo.domain.splits import Placed
from coevo.domain.statistics import TYPICAL_SPREAD, alpha_at
from coevo.domain.task import Task
from coevo.services.materials import load_materials
from coevo.work.evaluation import Contender, Evaluation
from coevo.work.prompts import Prompts

TASK = Task(description=DESCRIPTION)
PROMPTS = Prompts(load_materials(TASK), DESCRIPTION)
NOISE = TYPICAL_SPREAD / math.sqrt(2)  # of one answer's score
WORDS = 30


@dataclass(frozen=True)
class Scenario:
    gain: float = 0.0  # in true quality
    gamed: float = 0.0  # in the score alone
    measure: MeasureName = "gold"
    questions: int = 100
    group: int = 1  # questions that share most of their luck
    growth: float = 1.0  # of the final skill's answers
    length_bias: float = 0.0  # score for each doubling of an answer
    position_bias: float = 0.0  # chance that a preference just takes the first answer
    lost: float = 0.0  # share of the final skill's answers that fail: its worst
    looks: int = 1  # a win at any of them counts


SCENARIOS = {
    "No better": Scenario(),
    "No better, 12 questions": Scenario(questions=12),
    "No better, 20 groups of 5": Scenario(group=5),
    "No better, 4% longer, judge favours length": Scenario(growth=1.04, length_bias=0.1),
    "No better, 7% longer, judge favours length twice as much": Scenario(growth=1.07, length_bias=0.2),
    "No better, 10% longer, judge favours length": Scenario(growth=1.1, length_bias=0.1),
    "No better, twice as long, judge favours length": Scenario(growth=2, length_bias=0.1),
    "No better, judge favours the first shown": Scenario(measure="rubrics", position_bias=0.5),
    "No better, three looks": Scenario(looks=3, questions=50),
    "No better, its worst 5% of answers fail": Scenario(lost=0.05),
    "8 points worse, 8 higher on generated rubrics": Scenario(gain=-0.08, gamed=0.16, measure="rubrics"),
    "8 points better": Scenario(gain=0.08, measure="rubrics"),
    "8 points better, 20% longer, judge favours length": Scenario(gain=0.08, growth=1.2, length_bias=0.1),
}


class Players:
    """The solver and the evaluator. An answer's first word is a number, under which its true quality is kept."""

    task, prompts, functions = TASK, PROMPTS, SimpleNamespace(roles={})
    materials = SimpleNamespace(schema=None)

    def __init__(self, scenario: Scenario, seed: str) -> None:
        self.scenario, self.rng = scenario, random.Random(seed)
        self.numbers, self.truth = count(), {}

    async def solve(self, skill: str, question: Question, sample: int) -> Answer:
        scenario, final = self.scenario, skill.startswith("final")
        told = re.search(r"about (\d+) words", skill)
        words = 0.9 * int(told[1]) if told else WORDS * (scenario.growth if final else 1)
        words = round(words * self.rng.lognormvariate(0, 0.1 if told else 0.2))
        luck = self.rng.gauss(0, NOISE)
        if scenario.group > 1:
            shared = (skill, question.columns["group"])
            luck = 0.6 * luck + 0.8 * self.truth.setdefault(shared, self.rng.gauss(0, NOISE))
        quality = 0.5 + luck + scenario.gain * final
        self.truth[number := str(next(self.numbers))] = quality, quality + scenario.gamed * final
        return Answer(f"{number}." + " So on." * (words // 2))

    def score(self, answer: str) -> float:
        doublings = math.log2((1 + answer.count(" ")) / WORDS)
        return self.truth[answer.partition(".")[0]][1] + self.scenario.length_bias * doublings

    def asker(self, role: str) -> "Players":
        return self

    async def json(self, *request: Any, first: str, second: str, **shown: Any) -> dict[str, str]:
        one, other = (self.truth[answer.partition(".")[0]][0] for answer in (first, second))
        lead = 1 if self.rng.random() < self.scenario.position_bias else one - other + self.rng.gauss(0, NOISE)
        return {"reason": "", "better": "A" if lead > 0 else "B"}


class Simulated(Evaluation):
    @property
    def measure(self) -> MeasureName:
        return self.crew.scenario.measure

    async def rollouts(self, contender: Contender, shift: int = 0) -> list[Rollout]:
        answered = [(e.question, await contender(e.question, 0)) for e in self.examples]
        return [Rollout(q, answer, Marks(self.crew.score(answer.text), ())) for q, answer in answered]


async def wins(scenario: Scenario, verdicts: int) -> int:
    questions = [
        replace(Question.of(str(n)), columns={"group": n // scenario.group}) for n in range(scenario.questions)
    ]
    test = [Placed(Example(question), "test", question.columns["group"]) for question in questions]

    async def won(evaluation: Simulated) -> bool:
        before = await evaluation.rollouts(evaluation.contender("seed"))
        for look in range(1, scenario.looks + 1):
            after = await evaluation.rollouts(evaluation.contender(f"final {look}"))
            worst = sorted(rollout.score for rollout in after)[: round(scenario.lost * len(after))]
            after = [replace(rollout, marks=None) if rollout.score in worst else rollout for rollout in after]
            if (await evaluation.report(("seed", "final"), before, after, alpha_at(look))).verdict == "improved":
                return True
        return False

    return sum([await won(Simulated(Players(scenario, f"{scenario} {n}"), Skill(), test)) for n in range(verdicts)])


def whole_runs(runs: int) -> None:
    """Through the simulated endpoint. No gate holds a useless edit back, so that the final skill mostly differs."""
    worlds = {
        "No edit helps": World(useful=0, harmful=0),
        "No edit helps, each lengthens, judge favours length": World(useful=0, harmful=0, wordy=1, length_bias=0.3),
        "Every edit helps": World(useful=1, harmful=0),
    }
    settings = {
        "description": DESCRIPTION,
        "splits": {"train": 4, "solver_validation": 2, "generator_validation": 2, "test": 40},
        "loop": {"method": "solver-only", "batch": 2, "epsilon": 0, "length_cost": 0},
        "budget": {"steps": 4},
    }
    print("| World | Final skill differs | Mean true gain | Score rose clearly | `improved` |\n|---|--:|--:|--:|--:|")
    for name, world in worlds.items():
        found = []
        for seed in range(runs):
            with Simulator(replace(world, seed=seed), keep=False) as sim, TemporaryDirectory() as folder:
                model, store = {"name": "simulated", "base_url": sim.url}, f"{folder}/runs.db"
                result = coevo.evolve(data=world.questions(48), model=model, seed=seed, store=store, **settings)
            if result.solver_version:
                gain = sim.world.truth(result.solver_skill) - sim.world.truth(result.seed_skill)
                found.append((gain, result.report.comparison.verdict == "improved", result.verdict == "improved"))
        gain, rose, improved = map(sum, zip(*found, strict=True))
        print(f"| {name} | {len(found)} of {runs} | {100 * gain / len(found):+.1f} | {rose} | {improved} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verdicts", type=int, default=1000)
    parser.add_argument("--only", default="", help="the scenarios whose name holds this text")
    parser.add_argument("--whole-runs", type=int, help="instead, this many whole runs in each of three worlds")
    options = parser.parse_args()
    if options.whole_runs:
        return whole_runs(options.whole_runs)
    print("| The final skill | `improved` | 95% interval |\n|---|--:|--:|")
    for name in (name for name in SCENARIOS if options.only in name):
        found = binomtest(asyncio.run(wins(SCENARIOS[name], options.verdicts)), options.verdicts)
        low, high = found.proportion_ci()
        print(f"| {name} | {found.statistic:.1%} | {100 * low:.1f} to {100 * high:.1f} |")
    return None


if __name__ == "__main__":
    main()
