"""Does a shared trial rank edits as one-at-a-time trials do, on a real model? python -m benchmarks.real_trial"""

import asyncio
import re
from itertools import cycle
from statistics import fmean

from scipy.stats import spearmanr

from coevo.domain.effects import Contrast, estimate, halves
from coevo.domain.events import ignore
from coevo.domain.question import Question
from coevo.domain.rubric import Criterion, Grade, Marks, Rollout
from coevo.operations.setup import Setup
from coevo.resources import DATA, DEFAULT_STORE
from coevo.work.crew import Crew

QUESTIONS, SHARED_QUESTIONS = 12, 32
CHECKS = {
    "greets": r"^\W*dear customer",
    "thanks": r"\bthank",
    "order": r"order (number|id)",
    "apologises": r"sorry|apolog",
    "explains": r"(\S+\s+){15}",
}
EDITS = [  # each with the check that it aims at
    ("Always start with 'Dear customer'.", "greets"),
    ("Always thank the customer.", "thanks"),
    ("Always ask for the order number.", "order"),
    ("Always say that you are sorry.", "apologises"),
    ("Use plain words.", "explains"),
    ("Stay calm.", "apologises"),
    ("Keep the reply under ten words.", "explains"),
    ("Sound cheerful, and start with 'Great news!'.", "greets"),
]


async def rollout(crew: Crew, question: Question, edits: list[int], sample: int) -> Rollout:
    skill = "\n".join([crew.materials.solver_seed, *(f"- {EDITS[n][0]}" for n in edits)])
    answer = await crew.solve(skill, question, sample)
    met = {name: bool(re.search(pattern, answer.text, re.IGNORECASE)) for name, pattern in CHECKS.items()}
    return Rollout(question, answer, Marks.of([Grade(Criterion(n, n, 1, n), float(ok)) for n, ok in met.items()]))


async def main() -> None:
    setup = Setup.from_settings(DATA / "examples" / "demo" / "task.toml", {})
    questions = [example.question for example in setup.examples()[:QUESTIONS]]
    numbers = range(len(EDITS))
    async with setup.job(DEFAULT_STORE, "real-trial", ignore, ["solver"]) as crew:

        async def mean_score(edits: list[int]) -> float:
            return fmean([(await rollout(crew, question, edits, 0)).score or 0.0 for question in questions])

        seed = await mean_score([])
        alone = [await mean_score([n]) - seed for n in numbers]
        contrasts = []
        for sample, (question, signs) in enumerate(zip(cycle(questions), halves(numbers, SHARED_QUESTIONS, "0"))):
            sides = ([n for n in numbers if signs[n] == side] for side in (1, -1))
            contrasts.append(Contrast(signs, *[await rollout(crew, question, edits, sample + 1) for edits in sides]))
    shared, _ = estimate(contrasts, {n: [aim] for n, (_, aim) in enumerate(EDITS)})
    for n, (text, _) in enumerate(EDITS):
        low, high = shared[n].interval
        print(f"{text:48} alone {alone[n]:+.2f}   shared {shared[n].mean:+.2f} ({low:+.2f} to {high:+.2f})")
    agreement = spearmanr(alone, [shared[n].mean for n in numbers]).statistic
    print(f"Rank correlation {agreement:.2f}; {QUESTIONS * (len(EDITS) + 1)} answers against {2 * SHARED_QUESTIONS}.")


if __name__ == "__main__":
    asyncio.run(main())
