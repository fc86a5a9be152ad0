"""Makes a run's best checkpoint a policy that comes with the package, without what only a resume needs."""

import argparse

from hmp_pl.runs.checkpoint import (
    BEST,
    STORE_KEY,
    find_checkpoint,
    league_key,
    read_checkpoint,
    stamp,
    write_checkpoint,
)
from hmp_pl.runs.names import SHIPPED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SHIPPED)
    parser.add_argument("run", metavar="RUN")
    options = parser.parse_args()
    best, file = read_checkpoint(find_checkpoint(options.run, BEST)), SHIPPED[options.name]
    of_teammates = (league_key(best.config.side), STORE_KEY) if best.config.league.capacity else ()
    kept = {key: best.content["callbacks"][key] for key in of_teammates}
    weights = {key: one for key, one in best.content["state_dict"].items() if not key.startswith("rivals.")}
    content = {"state_dict": weights, "callbacks": kept}
    config = best.config.with_values({"run_dir": None})
    stamp(content, config, run_id=best.run_id, update=best.update, env_steps=best.env_steps)
    write_checkpoint(content, file)
    print(f"wrote {file} ({file.stat().st_size / 1000:,.0f} kB)")


if __name__ == "__main__":
    main()
