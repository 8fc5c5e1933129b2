"""How a skill's lines and their histories are printed."""

from itertools import groupby

from rich.text import Text

from coevo.cli.reports import gain
from coevo.cli.terminal import line, out, plain, table
from coevo.domain.text import brief
from coevo.operations.blame import Blame, Life, Line

_STYLES = {"promoted": "bold green", "validated": "green", "hypothesised": "yellow", "invalidated": "red"}


def heading(found: Blame) -> str:
    return f"Run {found.run_id}: {found.kind} v{found.version}, as it stood after step {found.step}."


def print_blame(found: Blame) -> None:
    line(heading(found), "bold")
    line()
    _print_lines(found.lines)
    if found.pending:
        line("Adopted, and awaiting a confirmation:", "bold")
        _print_lines(found.pending)
    line("Effects are in points, with 95% intervals. +/-: independent questions that scored higher and lower.", "dim")
    if found.note:
        line(found.note, "dim")
    line("For one line's history and evidence, add --principle ID.", "dim")


def print_life(found: Life) -> None:
    for _, of_version in groupby(sorted(found.states, key=lambda state: state.version), lambda state: state.version):
        born, *later = of_version
        line(f"{born.principle}, wording {born.version}: {born.text}", "bold")
        line(f"From the {_origin(born)}. {born.reason}")
        for miss in born.born_of:
            line(f"  On {brief(found.questions[miss.question_id], 60)!r}: {brief(miss.criterion, 100)}")
            line(f"    {brief(miss.evidence, 140)}", "dim")
        line()
        table(
            [">Recorded in step", "In force", "Status", ">Effect", "Why"],
            ([s.recorded_step, s.in_force, _status(s), _effect(s), s.why] for s in (born, *later)),
        )
    line(found.note, "dim")


def _print_lines(lines: list[Line]) -> None:
    def folded(cell: str) -> str:
        """In a narrow terminal, the room goes to the line itself."""
        return cell if out.width >= 120 else cell.replace(" ", "\n", 1)

    rows = (
        [each.principle, folded(_origin(each)), _status(each), folded(_effect(each)), _tally(each), each.text]
        for each in lines
    )
    table(["Id", "Origin", "Status", ">Effect", ">+/-", "Line"], rows)


def _origin(found: Line) -> str:
    return f"{found.origin}, step {found.born_step}" if found.born_step else found.origin


def _status(found: Line) -> Text:
    return plain(found.status, _STYLES.get(found.status, "dim"))


def _effect(found: Line) -> str:
    shared = f"\nfor {found.shared_by} edits" if found.shared_by > 1 else ""
    return gain(found.effect, found.low, found.high) + shared


def _tally(found: Line) -> str:
    return "-" if found.effect is None else f"{len(found.better)}/{found.worse}"
