import pickle
import time

import imageio_ffmpeg
import numpy as np
import pygame
import pytest

from socnav_sim.render import palette
from socnav_sim.render.video import VideoError


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    pygame.display.quit()


def frames_in(path):
    return imageio_ffmpeg.count_frames_and_secs(path)[0]


def test_a_picture_has_the_configs_size_and_shows_the_robot_where_it_is(make):
    env = make(render_mode="rgb_array", resolution_view=400)
    env.reset(seed=0)
    picture = env.render()
    assert picture.shape == (400, 400, 3) and picture.dtype == np.uint8
    rows, columns = np.nonzero((picture == palette.ROBOT).all(axis=2))
    metres = 12 / (0.92 * 400)
    seen = (columns.mean() - 200) * metres, (200 - rows.mean()) * metres
    assert seen == pytest.approx((env.robot.x, env.robot.y), abs=0.15)


def test_a_batch_paints_each_world_as_the_single_environment_does(make, make_vec):
    options = {"render_mode": "rgb_array", "resolution_view": 200}
    envs, env = make_vec(2, **options), make(**options)
    envs.reset(seed=0)
    env.reset(seed=1)
    first, second = envs.render()
    assert np.array_equal(second, env.render()) and not np.array_equal(first, second)


@pytest.mark.parametrize(
    "event", [pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE), pygame.Event(pygame.WINDOWCLOSE)]
)
def test_closing_the_window_leaves_the_environment_running(make, screen, event):
    env = make(resolution_view=100, milliseconds=0)
    assert env.render() is None
    assert env._viewer._window.size == (100, 100)
    pygame.event.post(event)
    for _ in range(2):
        env.render()
        env.step([0, 0, 0])
    assert env._viewer._window is None
    env.close()
    env.render()
    assert pickle.loads(pickle.dumps(env)).ticks == 2 and env._viewer._window is not None
    env.close()


@pytest.mark.parametrize("batched", [False, True])
def test_human_mode_shows_each_step_for_its_milliseconds(make, make_vec, screen, batched):
    env = (make_vec if batched else make)(render_mode="human", resolution_view=100, milliseconds=50)
    started = time.monotonic()
    env.reset(seed=0)
    for _ in range(3):
        env.step(np.zeros(env.action_space.shape))
    assert time.monotonic() - started >= 0.15
    assert env.metadata["render_fps"] == 20
    shown = pygame.surfarray.array3d(env._viewer._window.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, env._viewer.picture())
    env.close()
    assert env._viewer._window is None


def test_without_a_display_render_warns_and_goes_on(make, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    with pytest.warns(UserWarning, match="no display"):
        make().render()


@pytest.mark.parametrize("every_step", [False, True])
def test_record_films_the_episode_but_no_lookahead(make, tmp_path, every_step):
    env, film = make(resolution_view=100, episode_length=5), tmp_path / "film.mp4"
    env.reset(seed=0)
    env.record(film)
    for _ in range(5):
        env.one_step_lookahead([1, 0, 0])
        env.step([0, 0, 1])
        if every_step:
            env.record(str(film))
    assert frames_in(film) == 6


def test_a_reset_or_closing_finishes_the_film(make_vec, tmp_path):
    envs = make_vec(2, resolution_view=100)
    for name, finish in (("a.mp4", envs.reset), ("b.gif", envs.close)):
        envs.record(tmp_path / name)
        envs.step(np.zeros((2, 3)))
        finish()
        assert frames_in(tmp_path / name) == 2
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_film_that_fails_is_one_error_and_the_worlds_go_on(make_vec, tmp_path, mode):
    envs, film = make_vec(2, mode, resolution_view=100, episode_length=1), tmp_path / "film.mp4"
    envs.reset(seed=0)
    envs.record(film)
    (ffmpeg := envs._viewer._film._ffmpeg).kill()
    ffmpeg.wait()
    with pytest.raises(VideoError):
        envs.step(np.zeros((2, 3)))
    assert not list(tmp_path.iterdir())
    assert not envs.step(np.zeros((2, 3)))[3].any() and envs.world(1).ticks == 0
    envs.record(film)
    envs.step(np.zeros((2, 3)))
    assert frames_in(film) == 2
