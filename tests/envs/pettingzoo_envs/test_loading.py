import os
import sys

import pytest

from hmp_pl.commands.composition import load_config
from hmp_pl.envs.catalogue import describe_env
from hmp_pl.errors import UserError
from hmp_pl.system import extras
from tests.envs.pettingzoo_envs.opening import GAMES, TINY, game_settings
from tests.helpers import HMP_PL, run

GAME = f"from {GAMES} import parallel_env\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    yield write
    for name in [name for name in sys.modules if name.startswith("mine")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("mine", {"mine.py": GAME, "outputs/run/checkpoints/last.ckpt": ""}),
        ("mine", {"mine/__init__.py": f"import pettingzoo\nfrom {GAMES} import env"}),
        ("mine.one_v0", {"mine/__init__.py": "from .deep import one_v0", "mine/deep/one_v0.py": GAME}),
        ("mine.games.one_v0", {"mine/games/one_v0.py": f"if True:\n    {GAME}"}),
    ],
)
def test_a_module_in_the_current_folder_is_found(write, name, files):
    write(files)
    assert len(describe_env(game_settings(id=name)).teams) == 2


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("mine", {"mine.py": "env = {}"}, "has no function parallel_env or env"),
        ("mine.gone", {"mine/__init__.py": ""}, "has no module 'gone'"),
        ("mine", {"mine.py": "def parallel_env(:"}, "SyntaxError"),
        ("mine", {"mine.py": "import nowhere_to_be_had\n" + GAME}, "No module named 'nowhere_to_be_had'.*install"),
        ("mine", {}, "neither installed nor in the current folder"),
        ("mpe2.simple_spread_v3", {}, "did you mean 'mpe2.simple_spread_v4'"),
    ],
)
def test_a_module_that_gives_no_environment_is_refused(write, name, files, message):
    write(files)
    with pytest.raises(UserError, match=message):
        describe_env(game_settings(id=name))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([], r"^env\.id: should name a module[^\n]*$"),
        (["env.id=my/game.py"], "should name a module.*got 'my/game.py'"),
        ([f"env.id={GAMES}", "env.kwargs.size=3"], r"parallel_env\(size=3\) failed with TypeError.*check env.kwargs"),
        ([f"env.id={GAMES}", "env.heads.0.points_at=rows"], "env.heads.0.points_at='rows'"),
        ([f"env.id={GAMES}", "env.teams=[[red_*],[green_*]]"], r"'green_\*' in env.teams matches no agent"),
        ([f"env.id={GAMES}", "env.kind=gym"], "env.*pettingzoo"),
        (["env.id=pettingzoo.classic.connect_four_v3", "env.api=parallel"], "has no function parallel_env"),
    ],
)
def test_mistakes_in_overrides_are_explained(overrides, message):
    with pytest.raises(UserError, match=message):
        describe_env(load_config(["env=pettingzoo", *overrides]).env)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install -e '.\[pettingzoo\]'"):
        describe_env(game_settings())


@pytest.mark.parametrize("launch", [["hydra.run.dir=out", "trainer=ddp", "env.workers=1"], ["-m", "run_dir=out"]])
def test_local_code_is_found_where_the_command_started_though_hydra_changes_folder(tmp_path, launch):
    (tmp_path / "mine.py").write_text(GAME)
    (tmp_path / "plugin.py").touch()
    game = "env=pettingzoo", "env.id=mine", "hydra.job.chdir=true", "max_updates=1"
    variables = os.environ | {"HMP_PL_PLUGINS": "plugin.py"}

    done = run([*HMP_PL, "train", *launch, *game, *TINY], tmp_path, env=variables)

    assert done.returncode == 0, done.stderr
    assert len(list((tmp_path / "out").rglob("last.ckpt"))) == 1
