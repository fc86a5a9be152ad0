import dataclasses
import json
import os
import re
import shlex

import pytest

from hmp_pl import api
from hmp_pl.commands.composition import load_config
from tests.helpers import HMP_PL, ROOT, rows, run, tiny, train

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def anchors(file):
    headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text(encoding="utf-8")):
        target = file.parent / path if path else file
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [file.name for file in PAGES[1:] if f"(docs/{file.name})" not in readme] == []


def test_the_python_example_plays_whole_episodes():
    names = {}
    exec(blocks("api.md", "python")[0], names)
    assert len(names["scores"]) >= 16


def test_the_reference_has_every_public_name_and_field():
    fields = [field.name for record in (api.Rollout, api.Batch) for field in dataclasses.fields(record)]
    names = [*api.__all__, *fields, *api.Learner.__abstractmethods__]
    assert [name for name in names if not re.search(rf"`{name}[`(\[]", page("api.md"))] == []


def test_the_equations_link_to_their_functions():
    links = re.findall(r"\[`(?:\w+\.)?(\w+)`\]\((\S+\.py)\)", page("learner.md"))
    assert links
    for name, path in links:
        assert re.search(rf"(def|class) {name}\b", (ROOT / "docs" / path).read_text(encoding="utf-8")), name


def test_the_tutorial_compares_a_changed_loss_over_seeds(tmp_path):
    (tmp_path / "kl_penalty.py").write_text(blocks("tutorial.md", "python")[0], encoding="utf-8")
    shrunk = {"train": tiny("max_updates=2", "logger=none"), "eval": ["--episodes", "2"], "report": ["--json"]}
    env = dict(os.environ)

    for line in "".join(blocks("tutorial.md", "sh")[1:]).splitlines():  # the first block installs
        program, *words = shlex.split(line)
        if program == "export":
            env.update([words[0].split("=")])
        else:
            done = run([*HMP_PL, *words, *shrunk.get(words[0], [])], tmp_path, env=env)
            assert done.returncode == 0, done.stderr

    groups = {group["label"]: group["num_runs"] for group in json.loads(done.stdout)["groups"]}
    assert groups == {"Baseline": 3, "KL penalty": 3}
    assert rows(tmp_path / "outputs" / "trial")[-1]["loss/kl_penalty"] > 0
    assert (tmp_path / "battle.html").exists()
    assert "algo.kl_weight=1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Baseline & KL penalty" in (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")


def test_the_tutorial_gives_the_true_size_of_an_update():
    config = load_config()
    assert f"{config.env.num_envs} worlds for {config.rollout.steps} steps" in page("tutorial.md")


def test_every_metric_is_in_the_glossary(tmp_path):
    keys = {
        re.sub(r"frozen_.*_", "frozen_TYPES_", key) for row in rows(train(tmp_path, "max_updates=5")) for key in row
    }
    assert [key for key in keys if f"`{key}`" not in page("metrics.md")] == []


def test_every_tunable_key_beside_the_algorithms_and_the_budgets_is_listed():
    section = page("training.md").partition("## Live tuning")[2].partition("\n## ")[0]
    keys = [key for key in load_config().tunable_keys() if not key.startswith(("algo.", "max_"))]
    assert [key for key in keys if f"`{key}`" not in section] == []
