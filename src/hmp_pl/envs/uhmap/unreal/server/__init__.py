"""`hmp-pl-server`: the native simulator behind Unreal-MAP's protocol and flags."""

from hmp_pl.envs.uhmap.unreal.server.listener import main

__all__ = ["main"]
