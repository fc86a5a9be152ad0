"""The launch flags, and what is refused before anything starts."""

from pathlib import Path

import numpy as np
import pytest

from hmp_pl.commands.composition import load_config
from hmp_pl.envs.uhmap.env import check_backend
from hmp_pl.envs.uhmap.unreal.launcher import find_executable, for_platform, launch_flags
from hmp_pl.envs.uhmap.unreal.requests import RequestWriter
from hmp_pl.envs.uhmap.unreal.settings import TIME_DILATIONS, UnrealSettings
from hmp_pl.envs.uhmap.world import Spawn
from hmp_pl.errors import UserError
from tests.envs.uhmap.tasks import task_settings
from tests.envs.uhmap.unreal.servers import SERVER, script


def flags(**unreal):
    return launch_flags(task_settings(unreal=unreal), tcp_port=1, udp_port=2, seed=123_456, log=Path("a b.log"))


def test_flags_are_the_original_clients():
    assert " ".join(flags()) == (
        "-TcpPort=1 -Port=2 -OpenLevel=UhmapLargeScale -TimeDilation=64.00000000 -FrameRate=1638.40000000 "
        f"-IOInterval=0.50000000 -Seed=23456 -DebugMod=False -ABSLOG={Path.cwd() / 'a b.log'} -Version=3.5 "
        "-LockGameDuringCom=True"
    )
    assert flags(render=True) == [*flags(), "-ResX=1280", "-ResY=720", "-WINDOWED"]


def test_the_dilations_are_those_that_pass_every_frame_rate_rule():
    def usable(dilation):
        exact = all(float(np.float16(value)) == value for value in (5 / 128 / dilation, dilation / 256))
        return exact and dilation <= 100 and 2 <= 25.6 * dilation <= 5000

    assert [step / 32 for step in range(1, 130 * 32) if usable(step / 32)] == list(TIME_DILATIONS)


def test_the_defaults_are_those_of_the_yaml():
    assert task_settings().unreal == UnrealSettings()


@pytest.mark.parametrize(
    ("overrides", "worlds"),
    [
        ("env.unreal.address=127.0.0.1:1", 256),
        ("env=uhmap_huge", 32),
        ("env.backend=unreal", 4),
        ("env.backend=unreal env=uhmap_huge", 4),
        ("env.backend=unreal env.num_envs=16", 16),
        ("env.backend=unreal env.unreal.address=127.0.0.1:1", 1),
        ("env.backend=unreal env.unreal.address=[127.0.0.1:1,127.0.0.1:2]", 2),
    ],
)
def test_the_number_of_worlds_suits_the_backend(overrides, worlds):
    config = load_config(overrides.split())

    assert (config.env.num_envs, config.rollout.steps) == (worlds, 4096 // worlds)


@pytest.mark.parametrize(
    ("name", "platform", "expected"),
    [
        ("/u/LinuxServer/UHMPServer.sh", "win32", "/u/WindowsServer/UHMPServer.exe"),
        ("..\\WindowsNoEditor\\UHMP.exe", "linux", "../LinuxNoEditor/UHMP.sh"),
        ("/Windows/LinuxServer/UHMPServer.sh", "linux", "/Windows/LinuxServer/UHMPServer.sh"),
        ("hmp-pl-server", "win32", "hmp-pl-server"),
    ],
)
def test_the_build_suits_the_system(name, platform, expected):
    assert for_platform(name, platform) == expected


def test_our_own_server_is_found_by_name(monkeypatch):
    monkeypatch.setenv("PATH", "")

    assert find_executable(UnrealSettings(executable="hmp-pl-server")) == Path(SERVER)


@pytest.mark.parametrize(
    ("unreal", "message"),
    [
        ({}, "needs a server"),
        ({"executable": "LinuxServer"}, "there is no file"),
        ({"executable": "x" * 5000}, "there is no file"),
        ({"executable": "locked.sh"}, r"chmod \+x"),
        ({"executable": "LinuxNoEditor/UHMP.sh"}, "is a rendering build"),
        ({"executable": "LinuxServer/UHMPServer.sh", "render": True}, "needs a rendering build"),
        ({"executable": "LinuxNoEditor/UHMP.sh", "render": True}, "needs a display"),
        ({"address": "127.0.0.1:21051"}, r"set env\.num_envs=1"),
        ({"address": 21051}, "should be host:port"),
        ({"address": ["127.0.0.1:70000"]}, "should be host:port"),
        ({"address": ["127.0.0.1:1", "127.0.0.1:1"]}, "listed twice"),
        ({"time_dilation": 128}, "cannot run at 128; choose from .*64, 80"),
        ({"level": "A -Other=1"}, r"unreal\.level"),
    ],
)
def test_mistakes(unreal, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("LinuxServer/UHMPServer.sh", "LinuxNoEditor/UHMP.sh"):
        script(tmp_path / name, "exit")
    (tmp_path / "locked.sh").touch()

    with pytest.raises(UserError, match=message):
        check_backend(task_settings(backend="unreal", unreal=unreal))


def test_nan_is_never_sent():
    spawn = Spawn(np.full((1, 20, 3), np.nan), np.zeros((1, 20)), np.ones((1, 20)), np.zeros(1, np.uint64))

    with pytest.raises(ValueError, match="not JSON compliant"):
        RequestWriter(task_settings().roster(), 10).reset(spawn, 0)
