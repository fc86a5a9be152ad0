import itertools

import matplotlib
import numpy as np
import pytest
from PIL import Image

from hmp_pl.reports import figure, panels
from hmp_pl.reports.naming import Label
from hmp_pl.reports.summary import summarise
from tests.reports.folders import make_run, write_report

MARKUP = "</script><b>"


def named(name):
    return lambda config: config["algo"].update(name=name)


def drawing(folder):
    return figure.draw(summarise([folder], presets=lambda config: {}))


def strokes(panel, style):
    """The points of the lines in the first group's colour."""
    lines = [line for line in panel.lines if line.get_color() == "#0072B2" and line.get_alpha() is None]
    return [line.get_xydata() for line in lines if line.get_linestyle() == style]


def test_the_line_is_dashed_and_the_band_ends_where_a_run_does(tmp_path):
    for seed, scores in enumerate([[0.0, 0.3, 0.4], [0.1, 0.6, 0.8], [0.2, 0.6]]):
        make_run(tmp_path / str(seed), scores, seed=seed)

    by_steps, by_time, counts, _ = drawing(tmp_path).axes

    np.testing.assert_allclose(strokes(by_steps, "-"), [[[1000, 0.1], [2000, 0.5]]])
    np.testing.assert_allclose(strokes(by_steps, "--"), [[[2000, 0.5], [3000, 0.6]]])
    np.testing.assert_allclose(strokes(by_time, "-"), [[[10, 0.1], [20, 0.5]]])
    (band,) = by_steps.collections[0].get_paths()
    assert band.get_extents().extents == pytest.approx([1000, 0.0, 2000, 0.6])
    assert counts.patches[0].get_data().values.tolist() == [3, 2]


def test_a_single_measurement_is_visible(tmp_path):
    make_run(tmp_path / "run", [0.4])

    np.testing.assert_allclose(strokes(drawing(tmp_path).axes[0], "None"), [[[1000, 0.4]]])


def test_the_threshold_is_named_where_no_curve_can_cross_it(tmp_path):
    make_run(tmp_path / "run", [0.8, 0.9])

    picture = drawing(tmp_path)

    assert "Dotted: the threshold (0.8)." in picture.texts[-1].get_text()
    assert not any(panel.texts for panel in picture.axes)


def test_a_crowded_figure_keeps_the_best_groups_and_says_so(tmp_path):
    for index in range(16):
        make_run(tmp_path / str(index), [index / 16], edit=named(f"a{index}"))

    picture = drawing(tmp_path)

    (legend,) = picture.legends
    assert [text.get_text() for text in legend.texts] == [f"algo=a{index}  (1 run)" for index in range(2, 16)]
    assert len({(line.get_color(), line.get_marker()) for line in legend.legend_handles}) == 14
    assert "14 of 16 groups" in picture.texts[-1].get_text()


def test_pictures_are_reproducible_and_dollars_are_not_maths(tmp_path):
    run = make_run(tmp_path / "run", [0.1, 0.9], edit=named(r"$\nosuchsymbol$"))

    for name in ("first", "second"):
        write_report(run, "-o", tmp_path / f"{name}.png", "-o", tmp_path / f"{name}.pdf")

    with Image.open(tmp_path / "first.png") as image:
        assert (np.asarray(image.convert("RGB")) == (0x00, 0x72, 0xB2)).all(axis=-1).sum() > 2000
    assert (tmp_path / "first.pdf").read_bytes().startswith(b"%PDF")
    for suffix in ("png", "pdf"):
        assert (tmp_path / f"first.{suffix}").read_bytes() == (tmp_path / f"second.{suffix}").read_bytes()


def test_the_page_shows_names_as_text_and_fetches_nothing(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_run(tmp_path / "runs" / MARKUP, [0.1, 0.9], edit=lambda config: config["env"].update(name=MARKUP))
    make_run(tmp_path / "runs/other", [0.1, 0.3], edit=named(MARKUP))
    make_run(tmp_path / "runs/<b>crashed", [])
    write_report("runs", "-o", "report.html")

    page = visit((tmp_path / "report.html").as_uri())

    assert page.locator("b, script").count() == 0
    scores = page.locator(".scores tbody tr").first.locator("td").all_inner_texts()
    assert scores[:4] == [f"env={MARKUP} algo=hete_league", "native", "1", "0.900"]
    assert page.locator(".runs td:nth-child(2)").all_inner_texts() == [f"runs/{MARKUP}", "runs/other"]
    assert "skipped runs/<b>crashed" in page.inner_text(".notes")
    assert page.evaluate("document.images[0].naturalWidth") > 0


@pytest.mark.parametrize("layout", [figure.WIDE, figure.NARROW], ids=["wide", "narrow"])
def test_long_names_stay_inside_the_figure_and_off_the_charts(tmp_path, layout):
    for index in range(4):
        make_run(
            tmp_path / str(index), [0.1, 0.9], f"opponent={('idle', 'march')[index % 2]}", edit=named(f"{index}" * 30)
        )

    with figure.house_style():
        picture = figure.draw(summarise([tmp_path], presets=lambda config: {}), layout)
        picture.draw_without_rendering()
        boxes = [part.get_tightbbox() for part in (*picture.texts, *picture.legends, *picture.axes)]

    assert all(picture.bbox.contains(*box.min) and picture.bbox.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_the_page_can_be_read_at_any_width(visit, tmp_path):
    write_report(make_run(tmp_path / "run", [0.1, 0.9]), "-o", tmp_path / "report.html")

    for width in (1200, 901, 640, 320):
        page = visit((tmp_path / "report.html").as_uri(), viewport={"width": width, "height": 700})
        scale = page.evaluate("(({ width, naturalWidth }) => width / naturalWidth)(document.images[0])")
        assert 10 * 96 / 72 * scale >= 11, "the axes' 10-point letters, in pixels"
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("[...document.querySelectorAll('td')].every((td) => td.getBoundingClientRect().right < 320)")


def test_a_legend_keeps_the_end_of_a_long_label(tmp_path):
    for width in (8, 16):
        make_run(tmp_path / str(width), [0.5], f"model.width={width}")
    name = "word " * 30

    report = summarise([tmp_path], lambda config: {}, labels=[Label(name, {"algo.name": "hete_league"})])

    assert ["model.width=8" in text.get_text() for text in figure.draw(report).legends[0].texts] == [True, False]


@pytest.fixture
def grid(tmp_path):
    """Two tasks by three algorithms, of which the last lacks the second task."""
    names = ["_short", "a long name of many words that needs more than two lines of a column", "W" * 12]
    for (row, task), (column, name), seed in itertools.product(enumerate("AB"), enumerate(names), range(3)):
        if (row, column) != (1, 2):
            folder = tmp_path / "runs" / f"{row}{column}{seed}"
            make_run(folder, [0.0, 0.1 * (row + seed + 2 * column)], seed=seed, edit=on(task, name))
    return tmp_path / "runs"


def on(task, algorithm):
    return lambda config: (config["env"].update(name=task), config["algo"].update(name=algorithm))


@pytest.mark.parametrize("kind", ["curves", "optimality_gap", "profiles", "improvement"])
def test_a_papers_figure_is_one_bare_panel_with_its_words_inside(grid, kind):
    with figure.house_style(), matplotlib.rc_context(panels.STYLE):
        picture, *_ = panels.draw(summarise([grid], lambda config: {}).comparison, kind).values()
        picture.draw_without_rendering()
        boxes = [part.get_tightbbox() for part in (*picture.texts, *picture.legends, *picture.axes)]

    (panel,) = picture.axes
    assert (picture.get_figwidth(), panel.get_title(), picture.get_suptitle()) == (3.25, "", "")
    assert all(picture.bbox.contains(*box.min) and picture.bbox.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_a_papers_figures_show_the_scores_and_keep_their_colours(grid):
    comparison = summarise([grid], lambda config: {}).comparison

    (means,), (chances,) = (panels.draw(comparison, kind)[""].axes for kind in ("mean", "improvement"))

    assert [line.get_xdata()[0] for line in means.lines] == pytest.approx([0.1, 0.3, 0.5])
    assert [line.get_xdata()[0] for line in chances.lines[:2]] == pytest.approx([0.5 / 9, 0])
    assert [line.get_color() for line in chances.lines[:2]] == [line.get_color() for line in means.lines[1:]]


def test_curves_have_a_file_for_each_task(grid, tmp_path):
    write_report(grid, "--label", "../b=env=A", "--figure", "time", tmp_path / "out/time.png")
    write_report(grid / "000", "--figure", "curves", tmp_path / "out/alone.pdf")

    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["alone.pdf", "time-.._b.png", "time-b.png"]
    assert panels.file_names(["a b", "A/B"]) == ["a_b-1", "a_b-2"]


def test_the_page_compares_tasks_with_labels_as_text(visit, grid, tmp_path):
    write_report(grid, "--label", f"{MARKUP}=algo=_short", "--label", f'"{MARKUP}=env=B', "-o", tmp_path / "page.html")

    page = visit((tmp_path / "page.html").as_uri(), viewport={"width": 320, "height": 700})

    assert page.locator("b, script").count() == 0
    assert page.locator(".tasks td").all_inner_texts()[:3] == [
        f'"{MARKUP}',
        "eval/win_rate",
        "0.200 [0.100, 0.300] (3)",
    ]
    assert page.locator(".aggregates td").first.inner_text() == MARKUP
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 320
