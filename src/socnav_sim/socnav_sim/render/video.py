"""Writes frames to an MP4 or GIF file as they come."""

import contextlib
import errno
import logging
import os
import subprocess
from pathlib import Path
from typing import IO, cast

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from socnav_sim.errors import SocNavError, UsageError
from socnav_sim.files.atomic import AtomicFile

FASTEST_GIF = 50  # frames per second; browsers play a faster one at 10

# The first error ends ffmpeg, so its messages never fill their pipe.
_STRICT = "-loglevel error -xerror -y"
# H.264 as players expect it: even sides, 4:2:0, stated colours, and the index at the front.
_MP4 = (
    "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white,scale=out_color_matrix=bt709 "
    "-c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p -colorspace bt709 "
    "-color_primaries bt709 -color_trc iec61966-2-1 -movflags +faststart -f mp4 {film}"
)
# A GIF's palette depends on every frame, so the frames wait on disk in a lossless film.
_LOSSLESS = "-c:v libx264rgb -preset ultrafast -qp 0 -f nut {frames}"
_PALETTE = "-f nut -i {frames} -vf palettegen -c:v png -f image2pipe {palette}"
_GIF = (
    "-f nut -i {frames} -f png_pipe -i {palette} "
    "-lavfi [0]fps={fps}[f];[f][1]paletteuse=dither=none -f gif {film}"
)


class VideoError(SocNavError, OSError):
    """A video could not be written."""


class VideoWriter:
    """Records a video to `path`, whose suffix is `.mp4` or `.gif`. Use it in a `with` block.

    The file appears only when the video is complete. After an error, an older file is untouched.
    """

    def __init__(self, path: str | Path, fps: float) -> None:
        self.path, self.fps = Path(path), fps
        self._suffix = self.path.suffix.lower()
        if self._suffix not in (".mp4", ".gif"):
            raise UsageError(f"{path}: expected a name that ends in .mp4 or .gif")
        if not 0.01 <= fps <= 1000:
            raise UsageError(f"fps: expected frames per second from 0.01 to 1000, got {fps!r}")
        if self.path.is_dir():
            raise VideoError(f"{path}: is a folder")
        names = ["film"] if self._suffix == ".mp4" else ["film", "frames", "palette"]
        try:
            self._files = {name: AtomicFile(self.path) for name in names}
        except OSError as error:
            raise VideoError(f"{path}: cannot write in its folder: {error.strerror}") from None
        self._ffmpeg: subprocess.Popen[bytes] | None = None
        self._shape: tuple[int, ...] = ()
        self._open = True

    def add(self, frame: NDArray[np.uint8]) -> None:
        """Append an RGB picture of shape (height, width, 3), the same for every frame."""
        if not self._open:
            raise UsageError(f"{self.path}: the film is closed")
        shape = self._shape or (*frame.shape[:2], 3)
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape != shape:
            raise UsageError(
                f"{self.path}: expected a uint8 frame of shape {shape}, "
                f"got {frame.dtype} of shape {frame.shape}"
            )
        if self._ffmpeg is None:
            self._shape = shape
            source = f"-f rawvideo -pix_fmt rgb24 -s {shape[1]}x{shape[0]} -r {self.fps} -i -"
            self._ffmpeg = self._start(f"{source} {_MP4 if self._suffix == '.mp4' else _LOSSLESS}")
        try:
            cast(IO[bytes], self._ffmpeg.stdin).write(frame.tobytes())
        except BrokenPipeError:
            failure = self._failure(self._ffmpeg.communicate()[1])
            self._clean_up()
            raise failure from None

    def close(self) -> None:
        """Finish the video and move it into place."""
        if not self._open:
            return
        try:
            if self._ffmpeg is None:
                raise UsageError(f"{self.path}: a film needs at least one frame")
            self._wait(self._ffmpeg)
            if self._suffix == ".gif":
                for arguments in (_PALETTE, _GIF):
                    self._ffmpeg = self._start(arguments)
                    self._wait(self._ffmpeg)
            self._files["film"].commit()
        except KeyboardInterrupt:
            self._note_interruption()
            raise
        finally:
            self._clean_up()

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()
            return
        if error_type is KeyboardInterrupt and self._open:
            self._note_interruption()
        self._clean_up()

    def _start(self, arguments: str) -> subprocess.Popen[bytes]:
        values = {name: f"file:{file.path}" for name, file in self._files.items()}
        values["fps"] = str(min(self.fps, FASTEST_GIF))
        words = [word.format_map(values) for word in f"{_STRICT} {arguments}".split()]
        # imageio-ffmpeg's own writer ignores the exit status, and would pass a broken film.
        return subprocess.Popen(
            [imageio_ffmpeg.get_ffmpeg_exe(), *words],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,  # a file would stay empty on a full disk
            pass_fds=[each for file in self._files.values() for each in file.pass_fds],
            restore_signals=False,  # so that a limit on file size is an error, and no silent death
            start_new_session=True,  # a caller that catches Ctrl-C can still finish its film
        )

    def _wait(self, ffmpeg: subprocess.Popen[bytes]) -> None:
        stderr = ffmpeg.communicate()[1]
        if ffmpeg.returncode:
            raise self._failure(stderr)

    def _failure(self, stderr: bytes) -> VideoError:
        text = stderr.decode(errors="replace")
        for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            if cause in text:
                return VideoError(f"{self.path}: {cause}; make room, or film to another disk")
        cause = text.partition("\n")[0]
        return VideoError(f"{self.path}: ffmpeg failed: {cause or 'it was stopped'}")

    def _note_interruption(self) -> None:
        message = "%s: interrupted, so left as it was; film again, and let it finish"
        logging.getLogger(__name__).warning(message, self.path)

    def _clean_up(self) -> None:
        self._open = False
        if self._ffmpeg is not None:
            with contextlib.suppress(BrokenPipeError), self._ffmpeg:  # which closes its pipes
                self._ffmpeg.kill()
        for file in self._files.values():
            file.close()
