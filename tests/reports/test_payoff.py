"""The payoff table of a report, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from hmp_pl.league.pool import CURRENT, Pool
from tests.helpers import tiny_config
from tests.reports.folders import make_run, write_report


def standings():
    pool = Pool(tiny_config("opponent=league").opponent.model_copy(update={"capacity": 30}))
    pool.add_snapshot(0)
    for learner, opponent, wins, losses in [
        ("main", 1, 1, 0),
        ("main", 1, 7, 5),
        ("main", 1, 190, 10),
        ("main_exploiter", CURRENT, 30, 10),
        *[("main", 1, 50, 50)] * 20,
    ]:
        for points in [1.0] * wins + [0.0] * losses:
            pool.record(opponent, points, learner)
        pool.add_snapshot(1_000_000 * len(pool.entries), learner)
    return pool.standings()


@pytest.fixture
def show(visit, tmp_path):
    def open_report(content, **options):
        (make_run(tmp_path / "run", [0.5, 0.6]) / "pool.json").write_text(json.dumps(content))
        write_report(tmp_path / "run", "-o", tmp_path / "report.html")
        return visit((tmp_path / "report.html").as_uri(), **options)

    return open_report


def cell(page, entry, column):
    """Its words, and the strength of its colour."""
    index = page.locator(".payoffs th").all_inner_texts().index(column)
    found = page.locator(".payoffs tbody tr").nth(entry - 1).locator("td").nth(index)
    colour = found.evaluate("(cell) => getComputedStyle(cell).backgroundColor")
    return found.inner_text().split(), float(colour.strip(")").split(",")[3])


def test_a_cell_gives_its_count_and_is_only_as_strong_as_its_games(show):
    page = show(standings())

    assert [cell(page, 2, "1"), cell(page, 1, "2")] == [(["1/1"], 0), (["0/1"], 0)]
    assert cell(page, 3, "1") == (["58", "12"], 0)
    assert cell(page, 4, "1") == (["95", "200"], pytest.approx(0.82, abs=0.01))
    assert cell(page, 5, "learner")[0] == ["75", "40"]


def test_a_file_without_counts_is_shown_without_certainty(show):
    entries = [{"entry": f"{number}: self", "rating": 0} for number in (1, 2)]
    page = show({"entries": entries, "payoff": [[None, 1], [0, None]]})

    assert cell(page, 1, "2") == (["100"], 0)
    expect(page.locator(".payoffs")).to_contain_text("recorded no counts")


def test_the_row_names_stay_in_view_on_a_phone(show):
    page = show(standings(), viewport={"width": 360, "height": 700})
    cells = page.locator(".payoffs tbody tr").nth(4).locator("td")

    cells.last.scroll_into_view_if_needed()

    expect(cells.last).to_be_in_viewport(ratio=0.9)
    name = cells.first.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] < 180
    assert page.evaluate("document.documentElement.scrollWidth") == 360
