"""Which program to launch and with which flags, and what can be refused before anything starts."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.timing import TICK_SECONDS
from hmp_pl.envs.uhmap.unreal.settings import UnrealSettings
from hmp_pl.errors import UserError

NUM_SEEDS = 100_000


def check_servers(settings: TaskSettings) -> None:
    addresses = settings.unreal.addresses
    if not addresses:
        find_executable(settings.unreal)
    elif len(addresses) != settings.num_envs:
        raise UserError(
            f"env.unreal.address names {len(addresses)} server(s) for {settings.num_envs} worlds; "
            f"each world needs its own, so set env.num_envs={len(addresses)}"
        )


def for_platform(name: str, platform: str) -> str:
    """The same build for this system, so that one config serves Linux and Windows."""
    linux, windows = ("/Linux", ".sh"), ("/Windows", ".exe")
    (other_folder, other_suffix), (folder, suffix) = (linux, windows) if platform == "win32" else (windows, linux)
    if not name.endswith(other_suffix):
        return name
    return name.replace("\\", "/").replace(other_folder, folder).removesuffix(other_suffix) + suffix


def find_executable(settings: UnrealSettings, platform: str = sys.platform) -> Path:
    """A bare name is also looked for among the installed commands."""
    if not settings.executable:
        raise UserError(
            "the unreal backend needs a server: set env.unreal.executable to UHMPServer.sh or hmp-pl-server, "
            "or env.unreal.address to the host:port of a running one"
        )
    name = os.path.expanduser(for_platform(settings.executable, platform))
    commands = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    path = Path(shutil.which(name, path=commands) or name).absolute()
    if not os.path.isfile(path):
        raise UserError(
            f"env.unreal.executable: there is no file '{path}'; give the path of a server build, "
            "or hmp-pl-server for the built-in simulator"
        )
    if not os.access(path, os.X_OK):
        raise UserError(f"env.unreal.executable: '{path}' may not be run; allow it with chmod +x")
    _check_build(path, settings.render, platform)
    return path


def _check_build(path: Path, render: bool, platform: str) -> None:
    if render and "NoEditor" not in str(path):
        raise UserError(
            f"env.unreal.render=true needs a rendering build such as LinuxNoEditor/UHMP.sh, not '{path}'; "
            "for that one, set env.unreal.render=false"
        )
    if not render and "NoEditor" in path.parent.name:
        raise UserError(f"'{path}' is a rendering build; set env.unreal.render=true, or give a Server build")
    if render and platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise UserError("env.unreal.render=true needs a display, and there is none; watch as a spectator instead")


def launch_flags(settings: TaskSettings, *, tcp_port: int, udp_port: int, seed: int, log: Path) -> list[str]:
    unreal = settings.unreal
    return [
        f"-TcpPort={tcp_port}",
        f"-Port={udp_port}",
        f"-OpenLevel={unreal.level}",
        f"-TimeDilation={unreal.time_dilation:.8f}",
        f"-FrameRate={unreal.time_dilation / TICK_SECONDS:.8f}",
        f"-IOInterval={settings.step_seconds:.8f}",
        f"-Seed={seed % NUM_SEEDS}",
        "-DebugMod=False",
        f"-ABSLOG={log.absolute()}",
        f"-Version={unreal.version}",
        "-LockGameDuringCom=True",
        *(["-ResX=1280", "-ResY=720", "-WINDOWED"] if unreal.render else []),
    ]
