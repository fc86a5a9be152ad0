"""The table of tasks by algorithms as a LaTeX `tabular`, which needs the booktabs package."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence

from hmp_pl.reports.across_tasks import Estimate
from hmp_pl.reports.comparison import Comparison, Task
from hmp_pl.reports.comparison_tables import about_aggregates, final_estimate, scale_table
from hmp_pl.reports.tables import counted, metric_name

_SPELLED = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[*"},  # at the start of a row they would be read as part of \\
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    # The default font encoding has other signs in the places of these.
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\N{REPLACEMENT CHARACTER}": "?",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")
_GREEK_CAPITALS = "GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|PHI|PSI|OMEGA"  # TeX has no names for those that look Latin
_GREEK = re.compile(rf"GREEK (?:SMALL LETTER (?!OMICRON)(\w+)|CAPITAL LETTER ({_GREEK_CAPITALS}))")


def as_text(text: str) -> str:
    """LaTeX that prints the text as it is."""
    return _LIGATURE.sub(r"\1{}", "".join(_SPELLED.get(letter) or _greek(letter) or letter for letter in text))


def _greek(letter: str) -> str | None:
    """Names such as Q(λ) are common, and pdfLaTeX has Greek letters only as maths."""
    if not (found := _GREEK.fullmatch(unicodedata.name(letter, ""))):
        return None
    name = (found[1] or found[2]).lower().replace("lamda", "lambda")
    return f"$\\{name if found[1] else name.title()}$"


def _row(heads: Sequence[str], estimates: Sequence[Estimate | None], counts: Sequence[str], *, marks_best: bool) -> str:
    """The values of a row, and under them what is in small print, which beside them would overflow the page.

    The numbers share their decimals: two for a rate, and else enough to give the largest three digits.
    """
    values = [one.value for one in estimates if one]
    largest = max(map(abs, values))
    decimals = 2 if largest == 0 or 0.1 <= largest <= 1 else max(0, 2 - math.floor(math.log10(largest)))

    def number(value: float) -> str:
        return f"{round(value, decimals) + 0.0:.{decimals}f}"  # the sum turns -0.0 into 0.0

    def large(one: Estimate) -> str:
        is_best = marks_best and len(values) > 1 and number(one.value) == number(max(values))
        return rf"$\mathbf{{{number(one.value)}}}$" if is_best else f"${number(one.value)}$"

    def small(one: Estimate, count: str) -> str:
        ends = ", ".join(number(end) for end in (one.low, one.high) if end is not None)
        text = f"{ends and f'$[{ends}]$'} {count}".strip()
        return text and rf"{{\scriptsize {text}}}"

    below = [small(one, count) if one else "" for one, count in zip(estimates, counts, strict=True)]
    above = [*map(as_text, heads), *(large(one) if one else "--" for one in estimates)]
    return _line(above, "[-3pt]") + _line([*[""] * len(heads), *below], "[2pt]") if any(below) else _line(above)


def _line(cells: Sequence[str], space: str = "") -> str:
    return " & ".join(cells) + f" \\\\{space}\n"


def _task_row(task: Task, algorithms: Sequence[str], *, counts_runs: bool) -> str:
    groups = [task.cells.get(name) for name in algorithms]
    return _row(
        [task.name, metric_name(task.first.metric)],
        [final_estimate(one) if one else None for one in groups],
        [f"({len(one.results)})" if one and counts_runs else "" for one in groups],
        marks_best=bool(task.first.conditions.actions),  # of a loss, the highest value is not the best
    )


def as_latex(comparison: Comparison) -> str:
    """What a caption should say comes first, as comments."""
    names = comparison.algorithms
    sizes = {len(cell.results) for task in comparison.tasks for cell in task.cells.values()}
    runs = counted(min(sizes), "run") if len(sizes) == 1 else "as many runs as its parentheses say"
    about = [
        r"Needs \usepackage{booktabs}.",
        f"Each cell is the interquartile mean (IQM) of the last values of {runs}. Brackets hold 95% bootstrap "
        "intervals. Bold marks the highest score of a row, and is no test of significance.",
        *(f"{task}: {conditions}, {backend} backend." for task, conditions, backend, *_ in scale_table(comparison)[1:]),
    ]
    blocks = [
        _line(["Task", "Metric", *map(as_text, names)]),
        "".join(_task_row(task, names, counts_runs=len(sizes) > 1) for task in comparison.tasks),
    ]
    if comparison.aggregates and len(comparison.tasks) > 1:
        about.append(f"The last row: {about_aggregates(comparison)}")
        shared, total = comparison.shared_tasks, len(comparison.tasks)
        about += [f"{task.name} goes from {task.score_range[0]:g} to {task.score_range[1]:g}." for task in shared]
        heads = ["All tasks" if len(shared) == total else f"{len(shared)} of {total} tasks", "normalised IQM"]
        overall = [comparison.aggregates[name]["iqm"] for name in names]
        is_score = all(task.first.conditions.actions for task in shared)
        blocks.append(_row(heads, overall, [""] * len(names), marks_best=is_score))
    about += [f"Note: {note}." for note in comparison.notes]
    body = "\\midrule\n".join(blocks)
    comments = "".join(f"% {line}\n" for text in about for line in textwrap.wrap(text, 110))
    return f"{comments}\\begin{{tabular}}{{ll{'c' * len(names)}}}\n\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"
