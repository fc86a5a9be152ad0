import pytest

from hmp_pl.commands.arguments import make_contest
from hmp_pl.replay.contests import record_contest
from hmp_pl.runs.players import find_contestant
from tests.browser import browser, visit  # noqa: F401
from tests.helpers import train


@pytest.fixture(scope="session")
def league_run(tmp_path_factory):
    """Its league's member 1 is older than its last checkpoint."""
    return train(tmp_path_factory.mktemp("runs") / "league_run", "max_updates=2", "env.max_steps=40")


@pytest.fixture(scope="session")
def battle(league_run):
    contest = make_contest(find_contestant(str(league_run / "checkpoints/last.ckpt")), sample=True)
    return record_contest(contest, seed=0, episode=0, teammates={"drone": 1})
