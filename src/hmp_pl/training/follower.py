"""The program of a DDP job's further ranks. It reads its arguments from its input, and ends when that closes."""

import json
import os
import sys
import threading

from hmp_pl.config import Config
from hmp_pl.errors import RunFailure, UserError, naming_memory_errors
from hmp_pl.schema.plugins import load_plugins
from hmp_pl.system.machine import importing_quickly


def _end_with_first_rank() -> None:
    while os.read(0, 1):  # not `sys.stdin`, whose lock this thread would hold when the interpreter shuts down
        pass
    os._exit(1)


def main() -> None:
    given = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_first_rank, daemon=True).start()
    with importing_quickly():
        from hmp_pl.training.ddp import RankArgs, is_broken_exchange
        from hmp_pl.training.job import follow

    try:
        load_plugins()
        with naming_memory_errors():
            follow(RankArgs(**given), Config.parse(given["config"]))
    except (UserError, RunFailure, OSError) as error:
        sys.exit(f"error in rank {given['rank']}: {error}")
    except RuntimeError as error:
        if not is_broken_exchange(error):
            raise
        sys.exit(1)  # the first rank says which one was lost


if __name__ == "__main__":
    main()
