"""The method as a state machine: two loops that take turns, then a verdict."""

import sys
from collections.abc import Sequence
from typing import Any, get_args

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from coevo.domain.splits import Placed
from coevo.graph import outer
from coevo.graph.methods import Method
from coevo.graph.run import Run
from coevo.graph.schedule import Next, Schedule
from coevo.graph.state import State
from coevo.graph.verdict import give_verdict


def wire(run: Run, method: Method, schedule: Schedule, test: Sequence[Placed]) -> StateGraph[State]:
    graph, inner, audits = StateGraph(State), method.inner(run), method.audits

    def node(name: str, work: Any, gives: str = "") -> None:
        async def step(state: State) -> dict[str, Any]:
            result = await work(state)
            return {gives: result} if gives else {}

        graph.add_node(name, step)

    node("draw_aspects", lambda _: outer.draw_aspects(run))

    # The inner loop improves the solver under the current generator's rubrics.
    node("grade_batch", lambda _: inner.grade_batch(), gives="batch")
    node("rewrite_solver", lambda state: inner.rewrite(state.batch), gives="proposal")
    node("solver_gate", lambda state: inner.trial(state.proposal))
    graph.add_edge("grade_batch", "rewrite_solver").add_edge("rewrite_solver", "solver_gate")
    node("confirm", lambda _: inner.confirm(last=bool(schedule.now.stop_reason())))

    # The outer loop improves the generator, after K steps or M rejections in a row.
    node("audit", lambda _: outer.audit(run, audits), gives="findings")
    node("distil", lambda state: outer.distil(run, state.findings), gives="proposal")
    node("generator_gate", lambda state: outer.generator_trial(run, state.proposal, audits, method.generator_gate))
    graph.add_edge("audit", "distil").add_edge("distil", "generator_gate")
    node("regrade", lambda _: inner.regrade())

    # No other node answers a test question.
    node("verdict", lambda _: give_verdict(run, test, schedule.now.stop_reason()))
    graph.add_edge("verdict", END)

    async def next_node(_: State) -> str:
        run.journal.listener(schedule.progress())
        return schedule.now.next()

    # Each of these has just committed, so a resume can enter wherever they lead.
    for source in (START, "draw_aspects", "solver_gate", "confirm", "generator_gate", "regrade"):
        graph.add_conditional_edges(source, next_node, list(get_args(Next)))
    return graph


async def drive(graph: StateGraph[State]) -> None:
    with tracing_context(enabled=False):  # an inherited LANGCHAIN_TRACING_V2 would upload users' text
        await graph.compile().ainvoke(State(), {"recursion_limit": sys.maxsize})  # the schedule ends the run
