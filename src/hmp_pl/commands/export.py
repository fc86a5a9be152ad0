"""`hmp-pl export`"""

import argparse

import torch

from hmp_pl.system.extras import require_extra
from hmp_pl.system.files import check_output


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl export",
        description="Write a player's actor as an ONNX file, after checking that onnxruntime gives the same actions.",
        epilog="A PLAYER is a run folder (its best.ckpt), a checkpoint, RUN@ID, or one that comes with hmp_pl.",
    )
    parser.add_argument("player", metavar="PLAYER")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.onnx", help="the file to write")
    parser.add_argument("--side", type=int, metavar="TEAM", help="the team it plays; default: the one it learned")
    options = parser.parse_args(arguments)
    require_extra("onnx", "hmp-pl export")
    from hmp_pl.inference.export import export_policy

    path = check_output(options.output, (".onnx",))
    torch.set_num_threads(1)  # more gain nothing at this size
    exported = export_policy(options.player, path, options.side)
    print(f"Wrote {path}, which agrees with the network on {exported.decisions_checked:,} decisions.")
    print(f"  inputs   {', '.join(exported.inputs)}")
    print(f"  outputs  {', '.join(exported.outputs)}")
