import resource

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from socnav_sim.errors import UsageError
from socnav_sim.render.video import VideoError, VideoWriter

COLOURS = [(200, 40, 40), (40, 180, 60), (0, 104, 200)]


def finish(video, frames):
    with video:
        for frame in frames:
            video.add(frame)


def film(path, shape=(33, 51, 3), fps=10):
    finish(VideoWriter(path, fps), (np.full(shape, colour, np.uint8) for colour in COLOURS))


def test_an_mp4_of_odd_size_has_every_frame_in_its_colours(tmp_path):
    film(tmp_path / "-a b:c.mp4")
    frames = imageio_ffmpeg.read_frames(tmp_path / "-a b:c.mp4")
    about = next(frames)
    assert (about["size"], about["fps"]) == ((52, 34), 10)
    corners = [list(frame[:3]) for frame in frames]
    assert np.allclose(corners, COLOURS, atol=5)


def test_a_gif_loops_with_exact_colours(tmp_path):
    film(tmp_path / "film.GIF")
    with Image.open(tmp_path / "film.GIF") as gif:
        assert (gif.size, gif.info["loop"], gif.info["duration"]) == ((51, 33), 0, 100)
        assert [f.convert("RGB").getpixel((5, 5)) for f in ImageSequence.Iterator(gif)] == COLOURS
    assert [path.name for path in tmp_path.iterdir()] == ["film.GIF"]


def change_size(path):
    with VideoWriter(path, 10) as video:
        video.add(np.zeros((32, 32, 3), np.uint8))
        video.add(np.zeros((16, 64, 3), np.uint8))


def add_nothing(path):
    VideoWriter(path, 10).close()


def exceed_what_h264_can_hold(path):
    film(path, shape=(2, 40_000, 3))


@pytest.mark.parametrize(
    ("mistake", "error"),
    [(change_size, UsageError), (add_nothing, UsageError), (exceed_what_h264_can_hold, VideoError)],
)
def test_a_failed_film_leaves_the_old_one(tmp_path, mistake, error):
    path = tmp_path / "film.mp4"
    path.write_text("the old film")
    with pytest.raises(error, match=r"film\.mp4"):
        mistake(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "the old film"


def test_a_bad_name_is_refused_before_any_filming(tmp_path):
    with pytest.raises(UsageError, match=r"\.mp4 or \.gif"):
        VideoWriter(tmp_path / "film.avi", 10)
    with pytest.raises(VideoError, match="No such file"):
        VideoWriter(tmp_path / "missing" / "film.gif", 10)


@pytest.mark.parametrize(("name", "frames"), [("film.mp4", 1), ("film.gif", 200)])
def test_running_out_of_room_is_named_and_leaves_the_old_film(tmp_path, name, frames):
    path, usual = tmp_path / name, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("the old film")
    noise = np.random.default_rng(0).integers(0, 256, (frames, 64, 64, 3), np.uint8)
    video = VideoWriter(path, 10)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        video.add(noise[0])  # which starts ffmpeg, under the limit
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    with pytest.raises(VideoError, match=f"{name}: File too large; make room"):
        finish(video, noise[1:])
    assert [each.read_text() for each in tmp_path.iterdir()] == ["the old film"]


def test_ctrl_c_leaves_the_old_film_and_says_so(tmp_path, caplog):
    path = tmp_path / "film.gif"
    path.write_text("the old film")

    def frames():
        yield np.zeros((32, 32, 3), np.uint8)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        finish(VideoWriter(path, 10), frames())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["the old film"]
    assert caplog.messages == [
        f"{path}: interrupted, so left as it was; film again, and let it finish"
    ]
