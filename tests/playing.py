"""Matches and their parts, with arrays in and out."""

from dataclasses import astuple

import numpy as np
import torch

from hmp_pl.datamodules.places import Episodes, Place
from hmp_pl.datamodules.rollout import choosing
from hmp_pl.datamodules.rollout.collector import collect
from hmp_pl.datamodules.rollout.dice import Dice
from hmp_pl.datamodules.rollout.lineups import LineupDrawer
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import TeamPlan
from hmp_pl.envs.protocol import ActionHead, TeamSpec
from hmp_pl.tensors.records import Context

CPU = torch.device("cpu")


def make_context(skill, agent_types):
    return Context.of(torch.as_tensor(skill), torch.tensor(agent_types))


def segments_of(env, plan, teams, steps, **options):
    return collect(Match.on(env, **options).start(0, plan), teams, steps)


def episodes_of(segment):
    return Episodes.of(segment, slice(None))


def rollout_of(segment, agent_types, outlives=True):
    return Place(0, slice(None)).rollout({0: segment}, torch.tensor(agent_types), return_outlives_agent=outlives)


def drawn_lineups(casting, num_types, count=20_000):
    drawer = LineupDrawer(count, num_types, CPU)
    drawer.follow(TeamPlan({}, casting), np.arange(count), None)
    lineup = drawer.draw(torch.randint(2**62, (count,), generator=torch.Generator().manual_seed(0)))
    return lineup.policy_of_type.numpy(), lineup.skill.numpy()


def choose(logits, legal, heads, *, greedy, draws, resonance=None, lapses=None):
    """`heads` is a team's spec, or the sizes of discrete heads."""
    if not isinstance(heads, TeamSpec):
        heads = TeamSpec((0,), ("agent",), 0, 0, 0, 0, 0, tuple(map(ActionHead.numbered, heads)))
    logits, legal, draws = torch.tensor(np.float32(logits)), torch.tensor(legal), torch.tensor(np.float64(draws))
    count, greedy = len(logits), torch.tensor(greedy)[:, None]
    lapses = torch.full_like(draws, -1) if lapses is None else torch.tensor(lapses)
    ways = draws.new_tensor([0, 0.5, *(astuple(resonance) if resonance else (0, 0))]).expand(count, 4)
    # Each sample is the one agent of a world.
    dice = Dice(draws[:, None], torch.cat([lapses[:, :1] < 0, lapses], dim=1)[:, None], None)
    chosen = choosing.choose(heads, choosing.Rows(torch.arange(count), logits, ways), legal[:, None], greedy, dice)
    probs = choosing.by_sample(heads, logits, legal, greedy, draws, ways[:, 2:], lapses).sampled_from
    return choosing.Choice(*(one[:, 0].numpy() for one in chosen), probs.numpy())
