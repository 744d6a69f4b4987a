"""`socnav play`, with keys and virtual joysticks that SDL itself turns into events."""

import ctypes
import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pytest
from typer.testing import CliRunner

import socnav_rl
from socnav_cli.main import app
from socnav_rl.recordings import RecordingError
from socnav_sim.render.window import Window

SHORT = "world: {width: 20}\nrobot: {drive: holonomic, start: [0, 0], goal: [8, 8]}\n"


class Pad:
    """A virtual joystick of six axes; as a `controller`, SDL knows its layout."""

    def __init__(self, controller=False, rest=()):
        self.sdl = sdl = ctypes.CDLL(pygame.joystick.__file__)
        sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.index = sdl.SDL_JoystickAttachVirtual(int(controller), 6, 15, 0)
        self.handle = ctypes.c_void_p(sdl.SDL_JoystickOpen(self.index))
        self.move(dict(rest))

    def move(self, axes):
        for axis, value in axes.items():
            self.sdl.SDL_JoystickSetVirtualAxis(self.handle, axis, round(value * 32767))

    def unplug(self):
        self.sdl.SDL_JoystickDetachVirtual(self.index)


def key(code, kind=pygame.KEYDOWN):
    pygame.event.post(pygame.Event(kind, key=code))


def frames(count):
    yield from range(count)


@pytest.fixture
def play(monkeypatch, tmp_path):
    """`play(hands, *flags)` runs the command; the generator `hands` acts before each frame."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.yaml").write_text(SHORT + "task: {time_limit: 1}")
    update = Window.update

    def run(hands, *flags):
        def act_and_update(window, worlds):
            if next(hands, "done") == "done":
                pygame.event.post(pygame.Event(pygame.QUIT))
            return update(window, worlds)

        monkeypatch.setattr(Window, "update", act_and_update)
        flags = flags or ("--scenario", "short.yaml", "-n", "1")
        arguments = ["play", "--rate", "1e6", "--seed", "0", *flags]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def holding(*codes):
    yield from frames(3)
    for code in codes:
        key(code)
    yield from frames(500)


def test_a_recording_of_the_keyboard_replays_exactly(play):
    assert "timeout. 10 steps" in play(holding(pygame.K_UP, pygame.K_LEFT))
    data, env = socnav_rl.load_recordings(), gym.make("SocNav-v0", scenario="short.yaml")
    assert data.actions.tolist() == [[1, 0, 1]] * 10
    assert np.array_equal(env.reset(seed=0)[0], data.observations[0])
    for t, action in enumerate(data.actions):
        observation, reward, *_ = env.step(action)
        assert np.array_equal(observation, data.next_observations[t]) and reward == data.rewards[t]


@pytest.mark.parametrize(("controller", "turning"), [(False, 4), (True, 2)])
def test_a_joystick_plugged_in_late_is_centred_and_has_a_dead_zone(play, controller, turning):
    def hands():
        yield from frames(2)
        pad = Pad(controller, rest={1: 0.2})
        yield from frames(5)
        pad.move({0: 0.05})
        yield from frames(5)
        pad.move({1: -0.95, turning: 0.5})
        yield from frames(50)

    play(hands())
    assert socnav_rl.load_recordings().actions == pytest.approx(
        np.tile([1, 0, -0.5], (10, 1)), abs=1e-3
    )


def test_unplugging_pauses_and_a_held_stick_waits_for_its_release(play):
    def hands():
        pad = Pad()
        yield from frames(3)
        pad.move({1: -1})
        yield from frames(4)
        pad.unplug()
        yield from frames(20)
        pad = Pad(rest={0: -1})
        yield from frames(3)
        key(pygame.K_SPACE)
        yield from frames(2)
        for value in (0, 1):
            pad.move({0: value})
            yield from frames(1 + 20 * value)

    play(hands())
    actions = socnav_rl.load_recordings().actions.tolist()
    assert actions == [[1, 0, 0]] * 4 + [[0, 0, 0]] * 3 + [[0, -1, 0]] * 3


def test_an_episode_that_is_given_up_is_not_saved(play, tmp_path):
    def hands():
        key(pygame.K_UP)
        yield from frames(6)
        key(pygame.K_r)
        yield from frames(6)

    assert play(hands()) == ""
    assert not list(tmp_path.glob("episode_recordings/0*"))


@pytest.mark.parametrize("then", [pygame.K_SPACE, None])
def test_an_episode_waits_out_a_full_disk(play, then):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def hands():
        key(pygame.K_UP)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
        yield from frames(14)
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        if then:  # or else the window is closed
            key(then)
            yield from frames(1)

    try:
        output = play(hands())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert output.count("save again with Space") == 1 and "saved as" in output
    assert len(socnav_rl.load_recordings().actions) == 10


def test_ctrl_c_lets_a_save_finish(play, monkeypatch, tmp_path):
    def hands():
        monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
        yield from holding(pygame.K_UP)

    assert play(hands(), "--scenario", "short.yaml").count("saved as") == 1
    assert len(list(tmp_path.glob("episode_recordings/00000001.*"))) == 2


def test_socnavgyms_flags_work_as_typed(play, tmp_path):
    flags = ("-n=1", "-j", "0", "-c=exp1_no_sngnn.yaml", "-s=41")
    play(holding(pygame.K_UP), *flags, "-r", "False")
    assert not (tmp_path / "episode_recordings").exists()
    play(holding(pygame.K_UP), *flags, "-r=True")
    first = json.loads((tmp_path / "episode_recordings/00000042.json").read_text())["0"]
    assert first["action"] == [1, 0, 0] and len(first["reward"]) == 1 and len(first["robot"]) == 9


def test_no_display_is_a_clear_error(socnav, tmp_path):
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    environment = {name: value for name, value in os.environ.items() if name not in screens}
    done = subprocess.run(
        [socnav, "play"], env=environment, cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (
        2,
        "socnav play needs a window, and there is no display\n",
    )


def test_an_episode_that_cannot_be_saved_on_quitting_is_kept_elsewhere(play, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def hands():
        key(pygame.K_UP)
        shutil.rmtree("episode_recordings")
        Path("episode_recordings").touch()
        yield from frames(14)

    with pytest.raises(RecordingError, match="so the episode is in ") as raised:
        play(hands())
    assert len(socnav_rl.load_recordings(str(raised.value).split(" is in ")[1]).actions) == 10
