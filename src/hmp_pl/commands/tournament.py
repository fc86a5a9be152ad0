"""`hmp-pl tournament`"""

import argparse
import json
from dataclasses import asdict

import torch

from hmp_pl.commands.arguments import PLAYER_HELP, choose_task
from hmp_pl.evaluation.catalogue import SCORINGS, scoring_of
from hmp_pl.evaluation.tournament import MAX_PLAYERS, find_entrants
from hmp_pl.reports.catalogue import presentation_of
from hmp_pl.reports.labels import player_labels
from hmp_pl.system.extras import require_extra
from hmp_pl.system.files import check_output, write_atomically


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hmp-pl tournament",
        description="Play every pair of players on both sides, and rate them. "
        "Where worlds never end, all play one game in the same worlds.",
        epilog=PLAYER_HELP,
    )
    parser.add_argument("players", nargs="+", metavar="PLAYER", help=f"2 to {MAX_PLAYERS} of them")
    defaults = ", or ".join(f"{one.default_tournament_episodes} {one.unit}" for one in SCORINGS)
    parser.add_argument("--episodes", type=int, metavar="N", help=f"in each game; default: {defaults}")
    parser.add_argument("--env", metavar="NAME", help="a task, or a run to take it from; default: the first run's")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    parser.add_argument("--sample", action="store_true", help="sample actions instead of taking the likeliest")
    parser.add_argument("-o", "--output", metavar="FILE", help="also draw the result: .png, .pdf or .svg")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    return parser


def run(arguments: list[str]) -> None:
    options = _parser().parse_intermixed_args(arguments)
    if options.output:
        require_extra("plots", "a picture of the result")
    output = options.output and check_output(options.output, (".png", ".pdf", ".svg"))
    torch.set_num_threads(1)

    entrants = find_entrants(options.players)
    first_run = next((entrant.saved for entrant in entrants if entrant.saved), None)
    task = choose_task(options.env, first_run.checkpoint.config if first_run else None)
    scoring, shown = scoring_of(task), presentation_of(task)
    episodes = scoring.default_tournament_episodes if options.episodes is None else options.episodes
    result = scoring.tournament(entrants, task, episodes=episodes, seed=options.seed, sample=options.sample)

    labels = player_labels(options.players)
    title = f"{task.name} ({task.backend} backend, {'sampled' if options.sample else 'greedy'} actions)"
    if options.json:
        about = {"env": task.name, "backend": task.backend, "sampled": options.sample, "seed": options.seed}
        document = about | asdict(result)
        document["players"] = [{"label": labels[entry["player"]]} | entry for entry in document["players"]]
        print(json.dumps(document, indent=1))
    else:
        print(f"{title}\n\n{shown.tournament_table(result, labels)}")
    if output:  # last, so that a full disk does not cost the results
        write_atomically(output, shown.tournament_chart(result, labels, title, output.suffix[1:].lower()))
