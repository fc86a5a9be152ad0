"""A report as one HTML file, with no script and nothing to fetch. Importing this needs the plots extra."""

import base64
from collections.abc import Mapping
from html import escape

from hmp_pl.reports import formats, panels
from hmp_pl.reports.comparison import Comparison
from hmp_pl.reports.comparison_tables import explained_tables
from hmp_pl.reports.figure import NARROW, WIDE, Layout, Pen, choose_pens, render
from hmp_pl.reports.payoff import MAX_SHOWN, MIN_GAMES_FOR_PERCENTAGE
from hmp_pl.reports.statistics import MIN_RUNS_FOR_INTERVAL, RESAMPLES
from hmp_pl.reports.summary import Report
from hmp_pl.reports.tables import Table, counted

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_IS_NARROW = "(max-width: 900px)"  # below this, the letters of the wide figure shrink to less than 9 pixels
_STYLE = """
body { margin: 0; background: #f4f6f8; color: #1c2530; font: 15px/1.5 system-ui, sans-serif }
main { max-width: 1120px; margin: 0 auto; padding: 28px 20px 48px }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere }
h2 { margin: 0 0 8px; font-size: 16px }
p { margin: 8px 0 0; color: #5b6673; font-size: 13px }
header p { margin: 2px 0 0; font-size: 15px }
section { margin-top: 16px; padding: 18px 22px; background: white; border: 1px solid #e0e4e9; border-radius: 8px }
section.notes { border-left: 4px solid #e69f00 }
img { display: block; width: 100% }
ul { margin: 0; padding-left: 18px; font-size: 14px; overflow-wrap: anywhere }
div { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 6px 0 6px 14px; text-align: right; vertical-align: top; border-bottom: 1px solid #edf0f3 }
th { color: #5b6673; font-size: 13px; font-weight: 600; vertical-align: bottom; border-color: #c9cfd6 }
td { white-space: nowrap }
tr > :nth-child(-n + 2) { text-align: left; white-space: normal; overflow-wrap: break-word }
tr > :first-child { min-width: 160px; padding-left: 0 }
i { display: inline-block; width: 10px; height: 10px; margin-right: 8px; border-radius: 2px }
h3 { margin: 14px 0 4px; font-size: 13px; overflow-wrap: anywhere }
.panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(330px, 100%), 1fr)); gap: 0 20px }
figure { margin: 0; align-self: end }
:is(.tasks, .aggregates, .improvement) tr > :nth-child(n + 2) { text-align: left; white-space: normal }
section.payoffs table { display: table; width: auto; border-collapse: separate; border-spacing: 0 }
section.payoffs thead { display: table-header-group }
section.payoffs tbody { display: table-row-group }
section.payoffs tr { display: table-row }
section.payoffs tr > :nth-child(n) {
  min-width: 24px; padding: 2px 4px; border-bottom: 1px solid #edf0f3;
  font-size: 12px; line-height: 1.25; text-align: center; vertical-align: middle; white-space: nowrap
}
section.payoffs tr > :first-child {
  position: sticky; left: 0; background: white; border-right: 1px solid #c9cfd6; font-weight: 400; text-align: left
}
section.payoffs small { display: block; font-size: 10px; opacity: 0.7 }
section.payoffs .unsure { color: #5b6673; font-style: italic }
@media (max-width: 640px) {
  main { padding: 16px 6px 32px }
  header { padding: 0 12px }
  section { margin-top: 10px; padding: 12px }
  section.curves { padding: 4px }
  /* A row becomes a card, so that no figure is out of sight. */
  thead { display: none }
  table, tbody { display: block }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(125px, 1fr)); gap: 6px 12px; padding: 10px 0 }
  tr + tr { border-top: 1px solid #c9cfd6 }
  tr > td:nth-child(n) { padding: 0; border: 0; text-align: left; white-space: normal; overflow-wrap: anywhere }
  td:first-child { grid-column: 1 / -1; font-weight: 600 }
  :is(.runs, .differences) td:nth-child(2) { grid-column: 1 / -1 }
  section.payoffs tr > :first-child { min-width: 124px; white-space: normal; overflow-wrap: anywhere }
  td[data-name]::before { content: attr(data-name); display: block; color: #5b6673; font-size: 12px }
}
"""
_STYLE += f"@media {_IS_NARROW} {{ img {{ max-width: 480px; margin: auto }} }}"


def _table(table: Table, pens: Mapping[str, Pen]) -> str:
    """The first column holds the groups' labels."""
    header, *rows = table
    lines = ["<thead><tr>", *(f"<th>{escape(name)}</th>" for name in header), "</tr></thead><tbody>"]
    for label, *cells in rows:
        swatch = f'<i style="background: {pens[label].colour}"></i>' if label in pens else ""
        named = (
            f'<td data-name="{escape(name)}">{escape(cell)}</td>' for name, cell in zip(header[1:], cells, strict=True)
        )
        lines += [f"\n<tr><td>{swatch}{escape(label)}</td>", *named, "</tr>"]
    return f"<div><table>{''.join(lines)}</tbody></table></div>"


def _section(title: str, content: str) -> str:
    return f'<section class="{title.lower()}"><h2>{title}</h2>{content}</section>'


def _method(report: Report) -> str:
    text = (
        f"The final score is the interquartile mean of each run's last {escape(report.metric)}; for up to three runs "
        "that is the mean. "
        f"Its interval is a percentile bootstrap over runs ({RESAMPLES:,} resamples). It needs "
        f"{MIN_RUNS_FOR_INTERVAL} runs, and is too narrow with fewer than about ten."
    )
    if report.threshold is not None:
        text += (
            f" Steps and time to {report.threshold:g} are medians over all runs, with a run that never got there "
            "counted as slowest, so they exist only if more than half did."
        )
    return f"<p>{text}</p>"


def _address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _panels(comparison: Comparison, *kinds: str) -> str:
    figures = (
        f'<figure><h3>{escape(task)}</h3><img alt="{escape(f"{kind} {task}")}" src="{_address(svg)}"></figure>'
        for kind in kinds
        for task, svg in panels.render(comparison, kind, "svg").items()
    )
    return f'<div class="panels">{"".join(figures)}</div>'


def _across_tasks(comparison: Comparison) -> list[str]:
    drawn = {"Aggregates": ("iqm", "profiles"), "Improvement": ("improvement",)}
    return [
        _section(title, f"{_table(table, {})}<p>{escape(about)}</p>{_panels(comparison, *drawn.get(title, ()))}")
        for title, (about, table) in explained_tables(comparison).items()
    ]


def _curves(report: Report) -> str:
    def image(layout: Layout) -> str:
        return _address(render(report, "svg", layout))

    description = escape(f"{report.metric} against env steps and wall time")
    narrow = f'<source media="{_IS_NARROW}" srcset="{image(NARROW)}">'
    return f'<section class="curves"><picture>{narrow}<img alt="{description}" src="{image(WIDE)}"></picture></section>'


def _payoffs(report: Report) -> list[str]:
    tables = {run.name: run.payoff for one in report.groups for run in one.group.runs if run.payoff}
    about = (
        "<p>The row's percentage of the points against the column in training, above the number of games. Blue beats "
        "it and orange loses to it, by as much as a 95% interval proves. For fewer than "
        f"{MIN_GAMES_FOR_PERCENTAGE} games a cell gives points/games, and a blank never met. A main exploiter plays "
        "the <em>learner</em> as it was then; those games count for no rating. "
        f"Shown for {min(len(tables), MAX_SHOWN)} of {counted(len(tables), 'run')}.</p>"
    )
    shown = [f"<h3>{escape(name)}</h3>{table.as_html()}" for name, table in list(tables.items())[:MAX_SHOWN]]
    return [_section("Payoffs", about + "".join(shown))] if shown else []


def as_html(report: Report) -> str:
    comparison = report.comparison
    # One chart of several algorithms on several tasks could not be read.
    is_by_task = len(comparison.tasks) > 1 and len(comparison.improvements) > 0
    pens = {} if is_by_task else choose_pens(report)
    sections = [
        *_across_tasks(comparison),
        _section("Learning", _panels(comparison, "curves")) if is_by_task else _curves(report),
        _section("Scores", _table(formats.group_table(report), pens) + _method(report)),
    ]
    if report.remarks:
        items = "".join(f"<li>{escape(remark)}</li>" for remark in report.remarks)
        # The notes follow the first table of scores, which they qualify.
        sections.insert(1 if len(comparison.tasks) > 1 else 2, _section("Notes", f"<ul>{items}</ul>"))
    sections.append(_section("Runs", _table(formats.run_table(report), pens)))
    settings = formats.settings_table(report)
    if len(report.groups) > 1 and any(label != overrides for label, overrides in settings[1:]):
        sections.append(_section("Differences", _table(settings, pens)))
    sections += _payoffs(report)
    runs = counted(sum(len(one.results) for one in report.groups), "run")
    subject, scope = report.metric, f"{runs} in {counted(len(report.groups), 'group')}, {report.backends}"
    if len(comparison.tasks) > 1:
        runs = counted(sum(len(cell.results) for task in comparison.tasks for cell in task.cells.values()), "run")
        subject, scope = (
            counted(len(comparison.tasks), "task"),
            f"{runs} of {counted(len(comparison.algorithms), 'algorithm')}",
        )
    body = "\n".join(sections)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escape(report.metric)} on {escape(report.title)}</title>
<style>{_STYLE}</style>
</head>
<body><main>
<header><h1>Report on {escape(subject)}</h1><p>{escape(scope)}</p></header>
{body}
</main></body>
</html>
"""
