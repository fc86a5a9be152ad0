"""Records an episode between players that a user names."""

from collections.abc import Mapping
from pathlib import Path

import torch

from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.envs.catalogue import describe_env
from hmp_pl.envs.protocol import EnvSpec, TeamSpec
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.evaluation.contest import Contest, held_out_seed
from hmp_pl.evaluation.episodes import seeded_torch
from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.replay.catalogue import viewer_for
from hmp_pl.replay.common.viewer import DEFAULT_TICKS, AnyReplay, Take, ValueFunction
from hmp_pl.runs.players import Contestant, SavedActor, load_actor, load_learner, saved_league


def record_contest(
    contest: Contest, *, seed: int, episode: int, teammates: Mapping[str, int] | None = None, ticks: int | None = None
) -> AnyReplay:
    """The episode that `Contest.play` numbers the same. `teammates` hands unit types to league members, by id."""
    viewer = viewer_for(contest.task, ticks=ticks, teammates=bool(teammates))
    spec = describe_env(contest.task)
    plan, labels, values = contest.plan(spec), [], {}
    for team, contestant in enumerate(contest.teams):
        if contestant.saved is None:
            label = f"script {contestant.name}"
        elif contestant.saved.from_pool:
            label = "frozen opponent"
        elif critic := _matching_critic(contestant.saved, spec.teams[team]):
            label, values[team] = f"frontier, update {contestant.saved.checkpoint.update:,}", critic
        else:
            label = f"league member {contestant.name.rpartition('@')[2]}"
        labels.append({FRONTIER: label})

    if teammates:
        plan, member_labels = _field_teammates(contest, plan, spec, teammates)
        labels[contest.side] |= member_labels
    names = [_short_name(contestant) for contestant in contest.teams]
    title = viewer.title(names, contest.side)
    take = Take(plan, held_out_seed(seed), title, labels, values, names, episode, ticks or DEFAULT_TICKS)
    with seeded_torch(take.seed):
        replay = viewer.record(contest.task, take)
    details = [replay.caption, f"seed {seed}", f"episode {episode}"]
    if networks := [team.saved for team in contest.teams if team.saved]:
        updates = ["frozen" if saved.from_pool else f"update {saved.checkpoint.update:,}" for saved in networks]
        details.append(" against ".join(dict.fromkeys(updates)))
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


def _matching_critic(saved: SavedActor, spec: TeamSpec) -> ValueFunction | None:
    """None for a past member, because the league keeps only its actor."""
    learner = load_learner(saved.checkpoint, spec, saved.team)
    weights = zip(learner.scored_actor.state_dict().values(), saved.actor.state_dict().values(), strict=True)
    return learner.value if all(torch.equal(*pair) for pair in weights) else None


def _field_teammates(
    contest: Contest, plan: Plan, spec: EnvSpec, teammates: Mapping[str, int]
) -> tuple[Plan, dict[int, str]]:
    player, types = contest.player, spec.teams[contest.side].type_names
    if player.saved is None:
        raise UserError(f"the script '{player.name}' has no league to take teammates from; give a run")
    checkpoint = player.saved.checkpoint
    scores = {member.id: member.score for member in saved_league(checkpoint, contest.side).members}
    casting = Casting.by_type([FRONTIER] * len(types), [1.0] * len(types))
    players, labels = dict(plan.teams[contest.side].players), {}
    for type_name, member in teammates.items():
        if type_name not in types:
            raise UserError(unknown_name("unit type", type_name, types))
        players[member] = NetworkPlayer(load_actor(checkpoint, member, contest.side).actor, greedy=not contest.sample)
        labels[member] = f"league member {member}, score {scores[member]:.2f}"
        casting.policy[0, types.index(type_name)] = member
        casting.skill[0, types.index(type_name)] = scores[member]
    return plan.with_team(contest.side, players=players, casting=casting), labels
