"""Healing and dodging."""

import pytest

from tests.envs.uhmap.scenario import HP, Scenario, bystander, car, drone, dummy, laser

V2 = "RLA_UAV_Support_V2"


def healed_in_a_step(team, enemies=(), **assumptions):
    battle = Scenario(team, [*enemies, bystander()], **assumptions).wound(slice(None), 100).step()
    return [100 - lost for lost in battle.lost[:-1]]


def test_a_drone_heals_every_ally_in_range_and_nobody_else():
    """A car is 813 below, so a range of 1700 covers 1493 of ground."""
    assert healed_in_a_step([drone(0), dummy(0), dummy(1490), dummy(-1496)], [dummy(300)]) == [0, 6, 6, 0, 0]


@pytest.mark.parametrize(("helps_itself", "healed"), [(False, [6, 6, 12]), (True, [12, 12, 12])])
def test_drones_stack_and_heal_each_other(helps_itself, healed):
    assert healed_in_a_step([drone(0), drone(500), dummy(0)], support_helps_itself=helps_itself) == healed


def test_healing_stops_at_the_spawn_hit_points():
    assert Scenario([drone(0), dummy(0, hp=77)], [bystander()]).wound(1, 2.2).step().state.hp[0, 1] == 77


def test_a_dead_drone_heals_nobody():
    battle = Scenario([drone(0, hp=1), dummy(0)], [laser(-800, cooldown=100, order="SpecificAttacking;UID-0")]).step()

    assert not battle.alive[0]
    assert battle.wound(1, 50).step().lost[1] == 50


def test_the_second_version_heals_slowly_and_not_its_own_class():
    team = [drone(0, class_name=V2), drone(500, class_name=V2), dummy(-1400)]

    assert healed_in_a_step(team) == pytest.approx([0, 0, 1.2], abs=1e-3)


@pytest.mark.parametrize(("class_name", "damage"), [("RLA_UAV_Support", 20), ("RLA_UAV", 20), (V2, 0)])
def test_which_drones_attack(class_name, damage):
    unit = drone(0, class_name=class_name, perception_range=2500, cooldown=100)

    assert Scenario([unit], [dummy(1200)]).run(5).lost[1] == damage


def under_fire(team, **assumptions):
    """UID 0 is the target of a laser in 100 worlds. Healing is all but off, so only dodging spares it."""
    shooter = laser(0, -1300, speed=0, fire_range=2000, order="SpecificAttacking;UID-0")
    battle = Scenario(team, [shooter], num_envs=100, **assumptions)
    battle.engine.units["heal_per_tick"] = 1e-9 * battle.engine.traits["heal_per_tick"]
    return battle


def share_dodged(battle):
    """Of 12,000 hits, which puts the standard error below 0.005."""
    before = battle.step().state.hp[:, 0].mean()
    return 1 - (before - battle.run(10).state.hp[:, 0].mean()) / 120


@pytest.mark.parametrize(
    ("own", "drones", "share"),
    [(0, 0, 0), (0.3, 0, 0.3), (1, 0, 1), (0, 1, 0.2), (0, 2, 0.4), (0.3, 1, 0.5), (0, 5, 1)],
)
def test_each_drone_in_range_adds_a_fifth_to_the_dodge_chance(own, drones, share):
    team = [dummy(0, dodge=own), *(drone(200 * index) for index in range(drones)), drone(1500)]

    assert share_dodged(under_fire(team)) == pytest.approx(share, abs=0.015 if 0 < share < 1 else 1e-4)


@pytest.mark.parametrize(("helps_itself", "share"), [(False, 0), (True, 0.2)])
def test_a_drone_shields_itself_only_if_assumed(helps_itself, share):
    assert share_dodged(under_fire([drone(0)], support_helps_itself=helps_itself)) == pytest.approx(share, abs=0.015)


def test_the_bonus_ends_when_the_drone_leaves():
    battle = under_fire([dummy(0), drone(0, speed=0)]).step().teleport(1, 5000)

    assert share_dodged(battle) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(("ally_x", "share"), [(9000, 0.2), (8000, 0)])
def test_an_ally_in_range_when_the_drone_dies_keeps_the_bonus(ally_x, share):
    battle = under_fire([dummy(ally_x, speed=0), drone(9950)]).step().teleport(0, 0)

    assert not battle.alive[1]
    assert share_dodged(battle) == pytest.approx(share, abs=0.015)


def test_a_blast_is_dodged_whole_or_not_at_all():
    battle = Scenario([car(0, cooldown=100)], [dummy(400, dodge=0.5)], num_envs=400).run(2)
    lost = HP - battle.state.hp[:, 1]

    assert set(lost.tolist()) == {0, 20}
    assert lost.mean() == pytest.approx(10, abs=1.5)
