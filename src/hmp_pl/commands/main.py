"""`hmp-pl`: picks the command, and turns a user's mistake into one short message."""

import argparse
import importlib
import io
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import hmp_pl
from hmp_pl.commands.shell import program
from hmp_pl.errors import NotAllowed, RunFailure, UserError, naming_memory_errors, unknown_name
from hmp_pl.schema.plugins import load_plugins
from hmp_pl.system.machine import importing_quickly, share_cores_politely

_typed: list[str] = []  # the command line, since `train` rewrites `sys.argv` for Hydra

# Each module is imported only when chosen, because torch takes seconds to load.
_COMMANDS = {
    "train": ("hmp_pl.commands.train", "train a team; takes Hydra overrides such as env=uhmap_huge"),
    "eval": ("hmp_pl.commands.evaluate", "score a run, a league member or a script"),
    "exploit": ("hmp_pl.commands.exploit", "train best responses to a player, to see how far it can be beaten"),
    "matrix": ("hmp_pl.commands.matrix", "show a run's league and its policy matrix"),
    "tournament": ("hmp_pl.commands.tournament", "play every pair of players, and rate them"),
    "replay": ("hmp_pl.commands.replay", "record an episode as an HTML page or a GIF"),
    "watch": ("hmp_pl.commands.watch", "watch a run's newest checkpoint play while it trains"),
    "report": ("hmp_pl.commands.report", "draw curves and tabulate scores over runs"),
    "export": ("hmp_pl.commands.export", "write a player's actor as an ONNX file"),
    "import": ("hmp_pl.commands.importing", "convert an HMP experiment file or model.pt"),
    "compare": ("hmp_pl.commands.compare", "measure how far the native simulator drifts from a server"),
    "list": ("hmp_pl.commands.listing", "show the tasks, scripts, models and experiments"),
}


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Exits with 2 for a user's mistake, 1 for a run that failed, and 130 on Ctrl-C."""
    try:
        with naming_memory_errors():
            yield
    except (UserError, RunFailure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        if isinstance(error, NotAllowed) and _typed:
            flags = [word for setting in error.settings for word in ("--allow", setting)]
            print(f"If you trust them, run: {program(_typed[0])} {shlex.join([*_typed[1:], *flags])}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


@reporting_errors()
def _dispatch(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] in _COMMANDS:
        share_cores_politely()
        load_plugins()
        with importing_quickly():
            command = importlib.import_module(_COMMANDS[arguments[0]][0])
            from hmp_pl.runs.trust import allowing
        _typed[:] = arguments
        shared = argparse.ArgumentParser(prog=f"hmp-pl {arguments[0]}", add_help=False, allow_abbrev=False)
        shared.add_argument("--allow", action="append", default=[])
        options, own = shared.parse_known_args(arguments[1:])
        with allowing(options.allow):
            command.run(own)
        return
    parser = argparse.ArgumentParser(
        prog="hmp-pl",
        description=hmp_pl.__doc__,
        epilog="commands:\n" + "\n".join(f"  {name:<12}{text}" for name, (_, text) in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=hmp_pl.__version__)
    parser.add_argument("command", help="each has its own --help, and takes --allow KEY=VALUE for others' runs")
    raise UserError(unknown_name("command", parser.parse_args(arguments[:1] or ["--help"]).command, _COMMANDS))


def _use_utf8() -> None:
    """Under an ASCII locale, Python could not name a folder or print a line that a UTF-8 config holds."""
    if sys.getfilesystemencoding() == "ascii":
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # as on stderr, for any other narrow encoding


def main() -> None:
    _use_utf8()
    _dispatch(sys.argv[1:])


def train() -> None:
    """`python train.py` is `hmp-pl train`."""
    _use_utf8()
    _dispatch(["train", *sys.argv[1:]])
