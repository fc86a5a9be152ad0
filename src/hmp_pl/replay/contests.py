"""Records an episode between players that a user names."""

from collections.abc import Mapping
from pathlib import Path

import torch

from hmp_pl.datamodules.match import NetworkPlayer, Plan
from hmp_pl.envs.protocol import EnvSpec
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.league.lineups import FixedCasting, Lineup
from hmp_pl.modules.networks import build_policy
from hmp_pl.replay.format import Replay
from hmp_pl.replay.minds import ValueFunction
from hmp_pl.replay.recording import record
from hmp_pl.runs.contest import Contest, held_out_seed, open_for_episodes
from hmp_pl.runs.players import Contestant, SavedActor, load_actor, saved_league


def record_contest(contest: Contest, *, seed: int, episode: int, teammates: Mapping[str, int] | None = None) -> Replay:
    """The episode that `Contest.play` numbers the same. `teammates` hands unit types to league members, by id."""
    env = open_for_episodes(contest.task, 1)
    env.close()
    plan, labels, values = contest.plan(env.spec), {}, {}
    for team, contestant in enumerate(contest.teams):
        if contestant.saved is None:
            labels[team] = f"script {contestant.name}"
        elif critic := _matching_critic(contestant.saved):
            labels[team], values[team] = f"frontier, update {contestant.saved.checkpoint.update:,}", critic
        else:
            labels[team] = f"league member {contestant.name.rpartition('@')[2]}"
    if teammates:
        plan, member_labels = _field_teammates(contest, plan, env.spec, teammates)
        labels |= member_labels

    names = [_short_name(contestant) for contestant in contest.teams]
    replay = record(
        contest.task,
        plan,
        seed=held_out_seed(seed),
        episode=episode,
        labels=labels,
        title=" against ".join(names),
        values=values,
        team_names=names if len(set(names)) > 1 else [f"{name} (team {team})" for team, name in enumerate(names)],
    )
    details = [replay.caption, f"seed {seed}", f"episode {episode}"]
    if updates := [f"update {team.saved.checkpoint.update:,}" for team in contest.teams if team.saved]:
        details += [" against ".join(dict.fromkeys(updates)), "sampled" if contest.sample else "greedy"]
    return replay.model_copy(update={"caption": " · ".join(details)})


def _short_name(contestant: Contestant) -> str:
    """Leaves out the folders above a run, which have no place in a published figure."""
    if contestant.saved is None:
        return contestant.name
    path = Path(contestant.name).expanduser().resolve()
    run, checkpoint = (path.parents[1], f"/{path.name}") if path.parent.name == "checkpoints" else (path, "")
    # A sweep's runs are only numbered.
    sweep = f"{run.parent.name}/" if run.name.partition("@")[0].isdecimal() else ""
    return f"{sweep}{run.name}{checkpoint}".encode(errors="replace").decode()


def _matching_critic(saved: SavedActor) -> ValueFunction | None:
    """None for a past member, because the league keeps only its actor."""
    policy = build_policy(saved.checkpoint.config, saved.spec)
    policy.load_state_dict(saved.checkpoint.policy_weights)
    weights = zip(policy.actor.state_dict().values(), saved.actor.state_dict().values(), strict=True)
    return policy.value if all(torch.equal(*pair) for pair in weights) else None


def _field_teammates(
    contest: Contest, plan: Plan, spec: EnvSpec, teammates: Mapping[str, int]
) -> tuple[Plan, dict[int, str]]:
    player, types = contest.teams[contest.side], spec.teams[contest.side].type_names
    if player.saved is None:
        raise UserError(f"the script '{player.name}' has no league to take teammates from; give a run")
    checkpoint = player.saved.checkpoint
    scores = {member.id: member.score for member in saved_league(checkpoint).members}
    lineups = [Lineup.fixed(1, team_spec.num_types, team) for team, team_spec in enumerate(spec.teams)]
    players, labels = dict(plan.players), {}
    for type_name, member in teammates.items():
        if type_name not in types:
            raise UserError(unknown_name("unit type", type_name, types))
        policy = len(spec.teams) + member  # the teams' own policy ids come first
        players[policy] = NetworkPlayer(load_actor(checkpoint, member).actor, greedy=not contest.sample)
        labels[policy] = f"league member {member}, score {scores[member]:.2f}"
        lineups[contest.side].policy_of_type[0, types.index(type_name)] = policy
        lineups[contest.side].skill[0, types.index(type_name)] = scores[member]
    return Plan(players, FixedCasting(lineups)), labels
