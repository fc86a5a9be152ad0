"""How tables, and the numbers and names in them, are written."""

from collections.abc import Container, Sequence

MISSING = "\N{EN DASH}"

Table = list[list[str]]  # the first row is the header


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def short_count(count: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if float(f"{count:.3g}") >= size:
            return f"{count / size:.3g}{suffix}"
    return f"{count:.3g}"


def time_unit(seconds: float) -> tuple[str, int]:
    """The name and the length in seconds of a unit that suits this duration."""
    return ("s", 1) if seconds < 60 else ("min", 60) if seconds < 3 * 3600 else ("h", 3600)


def score_text(score: float) -> str:
    if abs(score) >= 1000:
        return f"{score:,.0f}"
    return f"{score:.3f}" if score == 0 or abs(score) >= 0.01 else f"{score:.2e}"


def metric_name(metric: str) -> str:
    """A metric in a paper's words, where a score is that of an evaluation unless it says otherwise."""
    return metric.removeprefix("eval/").replace("train/", "training ").replace("_", " ")


def aligned(lines: Sequence[Sequence[str]], left: Container[int] = ()) -> list[str]:
    """Columns are flush right, but for those numbered in `left`."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    formats = [f"{'<' if column in left else '>'}{width}" for column, width in enumerate(widths)]
    return ["  ".join(map(format, line, formats)).rstrip() for line in lines]
