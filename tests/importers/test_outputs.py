"""Where an import writes, and the commands that it prints."""

import pytest
import yaml

from hmp_pl.commands import importing
from hmp_pl.errors import UserError
from tests.helpers import rows, run
from tests.importers.samples import CORE, config_of, imported, write_experiment


@pytest.mark.parametrize(
    ("source", "output", "written"),
    [
        ("a+b c.jsonc", "out", "out/experiment/a_b_c.yaml"),
        ("007.jsonc", "v1.2", "v1.2/experiment/imported_007.yaml"),
        ("published.jsonc", "conf/experiment", "conf/experiment/imported_published.yaml"),
        ("a.jsonc", "conf/experiment/007.yaml", "conf/experiment/007.yaml"),
        ("a.jsonc", "my test.yaml", "my test.yaml"),
    ],
)
def test_each_kind_of_output_gives_the_experiment(tmp_path, source, output, written):
    result = imported(write_experiment(tmp_path, name=source), output=tmp_path / output)

    assert list(tmp_path.rglob("*.yaml")) == [tmp_path / written]
    assert (config_of(result).seed, config_of(result).model.name) == (7, "published")


@pytest.mark.parametrize("output", ["it's $(exit 1)", "a b; false/mine.yaml"])
def test_the_printed_command_trains_when_pasted(tmp_path, capsys, output):
    note = "${oc.env:HOME} $(exit 1)"
    importing.run([str(write_experiment(tmp_path, {CORE: {"note": note}})), "-o", str(tmp_path / output)])
    command = capsys.readouterr().out.partition("Train:\n")[2].strip()

    finished = run(["sh", "-c", f"{command} max_updates=3 threads=1 logger=none run_dir={tmp_path}/run"], cwd=None)

    assert finished.returncode == 0, finished.stderr
    assert [row["train/passes"] for row in rows(tmp_path / "run")] == [0, 0, 2]
    assert yaml.safe_load((tmp_path / "run" / "config.yaml").read_text())["logger"]["name"] == note


@pytest.mark.parametrize("note", ["${seed}", "\\${seed} \\\\${ a\\b", "1e5", "null", 'a"\nseed: 1 # 实验\u2028'])
def test_a_note_stays_text(tmp_path, note):
    config = config_of(imported(write_experiment(tmp_path, {CORE: {"note": note}})))
    assert (config.logger.name, config.seed) == (note, 7)


def test_a_note_that_hydra_cannot_hold_is_listed(tmp_path):
    result = imported(write_experiment(tmp_path, {CORE: {"note": "???"}}))
    assert "note" in [entry["key"] for entry in result["no_effect"]]


def test_an_earlier_import_is_replaced_and_no_other_file_is(tmp_path):
    imported(write_experiment(tmp_path), output=tmp_path / "a.yaml")
    source = write_experiment(tmp_path, {CORE: {"seed": 8}})
    assert config_of(imported(source, output=tmp_path / "a.yaml")).seed == 8

    (tmp_path / "a.yaml").write_text("mine: 1")
    with pytest.raises(UserError, match="is not an earlier import"):
        imported(source, output=tmp_path / "a.yaml")
    assert (tmp_path / "a.yaml").read_text() == "mine: 1"


@pytest.mark.parametrize(
    ("old", "new"), [("seed: 7", "seed: 9"), ("seed: 7", "seed: 7 # lucky"), ("# Imported", "# Mine")]
)
def test_an_edited_import_is_kept(tmp_path, old, new):
    source, file = write_experiment(tmp_path), tmp_path / "a.yaml"
    imported(source, output=file)
    file.write_text(edited := file.read_text().replace(old, new))

    with pytest.raises(UserError, match="has been edited"):
        imported(source, output=file)
    assert file.read_text() == edited


@pytest.mark.parametrize(
    ("source", "output", "arguments", "message"),
    [
        ("battle.jsonc", "a.yml", [], "ends in .yaml"),
        ("battle.jsonc", "config.yaml", [], "our own config.yaml"),
        ("battle.jsonc", "experiment/published.yaml", [], "our own published.yaml"),
        ("battle.jsonc", "${a}", [], "choose a path without"),
        ("battle.jsonc", "out", ["--env", "uhmap_huge"], "names its own task"),
        ("battle.jsonc", "out", ["--side", "0"], "are for a model.pt"),
        ("absent.jsonc", "out", [], "is not a file"),
        ("absent.pt", "out", [], "is not a file"),
        ("model.pt", "out", ["--env", "huge"], "unknown env 'huge'"),
        ("model.pt", "out", ["--env", "simple_tag"], "unknown env 'simple_tag'"),
        ("ckpg_info.pkl", "out", [], "is a pickle"),
        ("notes.txt", "out", [], "give an HMP experiment"),
    ],
)
def test_mistakes_on_the_command_line(tmp_path, source, output, arguments, message):
    write_experiment(tmp_path)
    with pytest.raises(UserError, match=message):
        imported(tmp_path / source, *arguments, output=tmp_path / output)
