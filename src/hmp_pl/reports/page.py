"""A report as one HTML file, with no script and nothing to fetch. Importing this needs the plots extra."""

import base64
from collections.abc import Mapping
from html import escape

from hmp_pl.reports import tables
from hmp_pl.reports.figure import Pen, choose_pens, render
from hmp_pl.reports.statistics import MIN_RUNS_FOR_INTERVAL, RESAMPLES
from hmp_pl.reports.summary import Report, counted

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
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
th, td { padding: 6px 0 6px 18px; text-align: right; vertical-align: top; border-bottom: 1px solid #edf0f3 }
th { color: #5b6673; font-size: 13px; font-weight: 600; vertical-align: bottom; border-color: #c9cfd6 }
td { white-space: nowrap }
tr > :nth-child(-n + 2) { text-align: left; white-space: normal; overflow-wrap: break-word }
tr > :first-child { padding-left: 0 }
i { display: inline-block; width: 10px; height: 10px; margin-right: 8px; border-radius: 2px }
"""


def _table(table: tables.Table, pens: Mapping[str, Pen]) -> str:
    """The first column holds the groups' labels."""
    header, *rows = table
    lines = ["<thead><tr>", *(f"<th>{escape(name)}</th>" for name in header), "</tr></thead><tbody>"]
    for label, *cells in rows:
        swatch = f'<i style="background: {pens[label].colour}"></i>' if label in pens else ""
        lines += [f"\n<tr><td>{swatch}{escape(label)}</td>", *(f"<td>{escape(cell)}</td>" for cell in cells), "</tr>"]
    return f"<div><table>{''.join(lines)}</tbody></table></div>"


def _section(title: str, content: str) -> str:
    return f'<section class="{title.lower()}"><h2>{title}</h2>{content}</section>'


def _method(report: Report) -> str:
    text = (
        "The final score is the interquartile mean of each run's last value; for up to three runs that is the mean. "
        f"Its interval is a percentile bootstrap over runs ({RESAMPLES:,} resamples). It needs "
        f"{MIN_RUNS_FOR_INTERVAL} runs, and is too narrow with fewer than about ten."
    )
    if report.threshold is not None:
        text += (
            f" Steps and time to {report.threshold:g} are medians over all runs, with a run that never got there "
            "counted as slowest, so they exist only if more than half did."
        )
    return f"<p>{text}</p>"


def as_html(report: Report) -> str:
    pens = choose_pens(report)
    image = base64.b64encode(render(report, "svg")).decode()
    description = escape(f"{report.metric} against env steps and wall time")
    sections = [
        f'<section><img alt="{description}" src="data:image/svg+xml;base64,{image}"></section>',
        _section("Scores", _table(tables.group_table(report), pens) + _method(report)),
    ]
    if report.remarks:
        items = "".join(f"<li>{escape(remark)}</li>" for remark in report.remarks)
        sections.append(_section("Notes", f"<ul>{items}</ul>"))
    sections.append(_section("Runs", _table(tables.run_table(report), pens)))
    settings = tables.settings_table(report)
    if len(report.groups) > 1 and any(label != overrides for label, overrides in settings[1:]):
        sections.append(_section("Differences", _table(settings, pens)))
    runs = counted(sum(len(one.results) for one in report.groups), "run")
    scope = f"{runs} in {counted(len(report.groups), 'group')}, {report.backends}"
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
<header><h1>Report on {escape(report.metric)}</h1><p>{escape(scope)}</p></header>
{body}
</main></body>
</html>
"""
