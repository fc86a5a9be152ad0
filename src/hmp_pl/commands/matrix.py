"""`hmp-pl matrix`"""

import argparse
import json
from contextlib import closing
from dataclasses import asdict

import torch

from hmp_pl.commands.arguments import add_contest_flags, make_contest
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import held_out_seed, open_for_episodes
from hmp_pl.evaluation.matrix import play_matrix
from hmp_pl.reports.matrix import matrix_heat_map, matrix_table
from hmp_pl.runs.checkpoint import BEST, find_checkpoint, read_checkpoint
from hmp_pl.runs.players import Contestant, load_actor, saved_league
from hmp_pl.system.extras import require_extra
from hmp_pl.system.files import check_output, write_atomically


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl matrix",
        description="Score a run's policy beside each member of its league, for each split of the unit types.",
    )
    parser.add_argument("run", metavar="RUN", help="a run folder (its best.ckpt) or a checkpoint")
    parser.add_argument("--episodes", type=int, default=128, metavar="N", help="for each cell; default: %(default)s")
    add_contest_flags(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="also draw a heat map: .png, .pdf or .svg")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_args(arguments)
    if options.output:
        require_extra("plots", "a heat map")
    output = options.output and check_output(options.output, (".png", ".pdf", ".svg"))
    torch.set_num_threads(1)

    checkpoint = read_checkpoint(find_checkpoint(options.run, BEST))
    frontier = Contestant(options.run, load_actor(checkpoint, team=options.side))
    contest = make_contest(
        frontier, opponent=options.opponent, env=options.env, side=options.side, sample=options.sample
    )
    task, team, seed = contest.task, contest.side, held_out_seed(options.seed)
    members = saved_league(checkpoint, team).members
    actors = {member.id: load_actor(checkpoint, member.id, team).actor for member in members}
    with closing(open_for_episodes(task, options.episodes)) as env:
        if env.spec.headline != "win_rate":
            raise UserError(f"the policy matrix is made of win rates, and {task.name} is scored by {env.spec.headline}")
        matrix = play_matrix(
            Match.on(env), contest.plan(env.spec), members, actors, team=team, seed=seed, episodes=options.episodes
        )

    opponent = contest.teams[team - 1].name
    title = (
        f"{task.name} against {opponent} ({task.backend} backend, {'sampled' if options.sample else 'greedy'} actions)"
    )
    if output:
        write_atomically(output, matrix_heat_map(matrix, title, output.suffix[1:].lower()))
    about = {"run": options.run, "opponent": opponent, "env": task.name, "backend": task.backend}
    about["sampled"] = options.sample
    print(json.dumps(about | asdict(matrix), indent=1) if options.json else f"{title}\n{matrix_table(matrix)}")
