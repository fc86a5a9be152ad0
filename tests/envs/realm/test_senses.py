import numpy as np
import pytest
import torch

from hmp_pl.commands.composition import load_config
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.envs.observation import ABSENT_SLOT, EMPTY_SLOT
from hmp_pl.envs.realm.probes import lone_views
from hmp_pl.envs.realm.settings import BORDER
from hmp_pl.envs.realm.terrain import Tile
from hmp_pl.modules.networks.general.surroundings import OffsetFeatures
from tests.envs.realm.staging import Stage, at_random, realm, scripted
from tests.helpers import build_policy
from tests.playing import make_context


def test_a_hand_worked_observation():
    others = [{"at": (8, 8), "age": 3}, {"at": (1, 3), "frozen": 2, "damage": 1}, {"at": (1, 9)}]
    stage = Stage({"health": 7}, *others, populations=2, slots=3)
    seen = stage.env.observe(0)

    assert seen.own[0, 0].tolist() == [50, 7, 20, 20, 10, 10, 0, 0, 0]
    assert seen.dense()[0, 0].tolist() == [
        [50, 10, 20, 20, 10, 12, 1, 2, 0, 0],
        [3, 10, 20, 20, 17, 17, 0, 0, 1, 1],
        [0] * 10,  # the fourth is eight tiles away
    ]
    # Every move; ranged and mage; the nearer one and nobody.
    assert seen.legal[0, 0].tolist() == [1] * 5 + [0, 1, 1] + [1, 0, 0, 1]


@pytest.mark.parametrize("changes", [{}, {"rules__sight": 9, "slots": 2}, {"rules__sight": 1, "combat": False}])
def test_observations_match_a_plain_reading_of_the_state(changes):
    env = realm(num_envs=2, cap=24, populations=3, terrain__size=14, **changes)
    sight, slots, rng = env.settings.rules.sight, env.settings.slots, np.random.default_rng(0)
    for tick in range(60):
        env.step([scripted(env, "hunter")[0], scripted(env, "forager")[0], at_random(env, rng)[0]])
        for world, number in np.ndindex(2, 24) if tick % 10 == 9 else ():
            seen, agents, seat = env.observe(number // 8), env.agents[world], (world, number % 8)
            me, living = agents[number], np.flatnonzero(agents["alive"])
            assert seen.alive[seat] == me["alive"]
            if not me["alive"]:
                assert (seen.views[seat] == ABSENT_SLOT).all()
                assert not any(map(np.any, (seen.grid[seat], seen.own[seat], seen.entities[world, number])))
                continue
            occupants = np.zeros_like(env.tiles[world])
            np.add.at(occupants, (agents["row"][living], agents["column"][living]), 15)
            planes = np.stack([*(255 * (env.tiles[world] == tile) for tile in list(Tile)[:5]), occupants])
            rows, columns = (slice(me[axis] - sight, me[axis] + sight + 1) for axis in ("row", "column"))
            assert (seen.grid[seat] == planes[:, rows, columns]).all()
            gaps = np.maximum(abs(agents["row"] - me["row"]), abs(agents["column"] - me["column"]))
            near = [other for other in living if other != number and gaps[other] <= sight]
            near = sorted(near, key=lambda other: (gaps[other], -agents["age"][other]))[:slots]
            assert seen.views[seat].tolist() == near + [EMPTY_SLOT] * (slots - len(near))
            in_reach = [slot for slot, other in enumerate(near) if gaps[other] <= 3 and env.settings.combat]
            assert np.flatnonzero(seen.legal[seat][8:]).tolist() == [*in_reach, slots]
            assert seen.entities[world, living, -1].tolist() == (living // 8 == number // 8).tolist()


def test_a_network_is_given_each_entitys_offset():
    stage = Stage({"at": (5, 5)}, {"at": (5, 11)}, {"at": (2, 6)}, {"at": (19, 19)}, populations=2)
    spec, seen = stage.env.spec.teams[0], stage.env.observe(0).map(torch.from_numpy)
    features = OffsetFeatures(spec, spec.cell_feature).sightings(seen, seen.alive).features
    assert (3 * features[:, -3:-1]).round().tolist() == [[-3, 1], [0, 6], [-3, -5], [0, -6]]


def test_an_actor_sees_only_its_own_view():
    config = load_config(["env=realm"])

    def logits(near=(), far=(), land=()):
        stage = Stage(
            {}, {"at": (9, 1), **dict(far)}, {"at": (8, 8), **dict(near)}, {"at": (1, 9)}, land=land, populations=2
        )
        spec, seen = stage.env.spec.teams[0], stage.env.observe(0).map(torch.from_numpy)
        context = make_context(np.zeros((1, 1), np.float32), spec.agent_types)
        return build_policy(config, spec).actor(seen, context, seen.alive)[0].tolist()

    assert logits() == logits(far={"health": 1, "at": (15, 15)}, land=["." * 9 + "T"])
    assert logits() != logits(near={"health": 1})
    assert logits() != logits(land=["." * 8 + "T"])


def test_a_memory_lasts_as_long_as_its_life_whatever_the_season():
    env = realm(cap=4, populations=1, season_ticks=2, rules__food=3, rules__water=3, rules__health=2)
    actor = build_policy(load_config(["env=realm", "model=recurrent"]), env.spec.teams[0]).actor
    plan = Plan.of([NetworkPlayer(actor, greedy=False)])
    match, seasons, deaths = Match.on(env).start(0, plan), 0, 0
    for _ in range(12):
        result = match.step(match.decide())
        seasons, deaths = seasons + result.ended.sum(), deaths + result.teams[0].terminated.sum()
        assert match.seats[0].memory.any(axis=2).tolist() == (env.agents["age"] > 0).tolist()
    assert min(seasons, deaths) > 3


def test_the_probe_stands_once_on_every_walkable_tile():
    env = realm(cap=2, populations=2, terrain__size=20)
    probed = []
    for places, seen in lone_views(env.settings, env.tiles[0]):
        assert (seen.own[:, 0, 4] * (20 + 2 * BORDER) + seen.own[:, 0, 5] == places).all()
        assert ((seen.grid[:, 0, Tile.FOREST, 7, 7] > 0) == (env.tiles[0].flat[places] == Tile.FOREST)).all()
        probed += places.tolist()
    assert probed == np.flatnonzero(np.isin(env.tiles[0], (Tile.GRASS, Tile.FOREST))).tolist()
