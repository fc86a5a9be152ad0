"""`hmp-pl`: picks the command, and turns a user's mistake into one short message."""

import argparse
import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import hmp_pl
from hmp_pl.errors import RunFailure, UserError, unknown_name
from hmp_pl.machine import importing_quickly, share_cores_politely
from hmp_pl.plugins import load_plugins

# Each module is imported only when chosen, because torch takes seconds to load.
_COMMANDS = {
    "train": ("hmp_pl.commands.train", "train a team; takes Hydra overrides such as env=uhmap_huge"),
    "eval": ("hmp_pl.commands.evaluate", "score a run, a league member or a script"),
    "matrix": ("hmp_pl.commands.matrix", "show a run's league and its policy matrix"),
    "tournament": ("hmp_pl.commands.tournament", "play every pair of players, and rate them"),
    "replay": ("hmp_pl.commands.replay", "record an episode as an HTML page or a GIF"),
    "watch": ("hmp_pl.commands.watch", "watch a run's newest checkpoint play while it trains"),
    "report": ("hmp_pl.commands.report", "draw curves and tabulate scores over runs"),
    "import": ("hmp_pl.commands.importing", "convert an HMP experiment file or model.pt"),
    "compare": ("hmp_pl.commands.compare", "measure how far the native simulator drifts from a server"),
    "list": ("hmp_pl.commands.listing", "show the tasks, scripts, models and experiments"),
}


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Exits with 2 for a user's mistake, 1 for a run that failed, and 130 on Ctrl-C."""
    try:
        yield
    except (UserError, RunFailure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except MemoryError:
        sys.exit("error: out of memory; lower env.num_envs or rollout.steps")
    except KeyboardInterrupt:
        sys.exit(130)


@reporting_errors()
def _dispatch(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] in _COMMANDS:
        share_cores_politely()
        load_plugins()
        with importing_quickly():
            command = importlib.import_module(_COMMANDS[arguments[0]][0])
        command.run(list(arguments[1:]))
        return
    parser = argparse.ArgumentParser(
        prog="hmp-pl",
        description=hmp_pl.__doc__,
        epilog="commands:\n" + "\n".join(f"  {name:<12}{text}" for name, (_, text) in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=hmp_pl.__version__)
    parser.add_argument("command", help="each has its own --help")
    raise UserError(unknown_name("command", parser.parse_args(arguments[:1] or ["--help"]).command, _COMMANDS))


def main() -> None:
    _dispatch(sys.argv[1:])


def train() -> None:
    """`python train.py` is `hmp-pl train`."""
    _dispatch(["train", *sys.argv[1:]])
