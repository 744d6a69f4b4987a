"""The processes that share one run. torchrun starts several; without it there is one."""

import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from socnav_sim.compute.devices import Device, device_of
from socnav_sim.compute.workers import available_cores
from socnav_sim.errors import SocNavError

_PATIENCE = timedelta(days=7)  # for a rank that is alive but busy, evaluating or compiling
_SILENCE = timedelta(minutes=2)  # after which a rank counts as lost
_PULSE = 1.0  # seconds between signs of life
_GRACE = 5.0  # seconds in which a rank may notice a loss by itself, and end in good order
_FAILED = 2  # the command's status for an error
_LOST = "another rank has ended or cannot be reached; --resume continues from the last checkpoint"


class RankError(SocNavError):
    """One of a run's processes has failed."""


class Ranks:
    """One process alone. Among several, all must make the same calls in the same order."""

    rank, world_size = 0, 1
    restart_folder: Path | None = None

    @property
    def is_main(self) -> bool:
        """Whether this is the rank that reads the recipe, evaluates and writes the run."""
        return self.rank == 0

    def share_of(self, whole: int) -> int:
        """Return how many of `whole` fall to this rank."""
        return len(range(self.rank, whole, self.world_size))

    def threads(self, asked: int | None) -> int:
        """Return this rank's share of the cores of its machine."""
        return asked or available_cores()

    def device(self, asked: str | Device) -> Device:
        """Return where this rank computes."""
        return device_of(asked)

    def set_restart_folder(self, folder: Path) -> None:
        """Make this the `restart_folder` of any restart."""

    def broadcast(self, message: Any = None) -> Any:
        """Return the leader's message."""
        return message

    def all_reduce(self, *numbers: float) -> Sequence[float]:
        """Return the sum of each over the ranks."""
        return numbers

    def mean_and_std(self, mean: Tensor, deviation: Tensor, count: int) -> tuple[Tensor, Tensor]:  # noqa: ARG002
        """Return the mean and deviation of all samples, from those of each rank's `count`."""
        return mean, deviation

    def all_reduce_mean(self, tensors: Sequence[Tensor], share: float) -> None:
        """Replace each by its mean over the ranks, whose shares add up to one."""

    def broadcast_tensors(self, tensors: Sequence[Tensor]) -> None:
        """Replace each by the leader's."""


ALONE = Ranks()


class _Group(Ranks):
    """The ranks that torchrun started, on any number of machines."""

    def __init__(self) -> None:
        self._neighbours = int(os.environ["LOCAL_WORLD_SIZE"])
        self._job, self.rank, self.world_size = next(dist.rendezvous("env://"))
        if self._neighbours == self.world_size:  # then nothing need listen to the network
            os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
        if self._job.check(["socnav/folder"]):
            self.restart_folder = Path(os.fsdecode(self._job.get("socnav/folder")))
        self._store = dist.PrefixStore(f"socnav/{self._attempt()}", self._job)
        dist.init_process_group(
            "gloo", store=self._store, rank=self.rank, world_size=self.world_size, timeout=_PATIENCE
        )
        self._ending = threading.Event()
        pulse = dist.new_group(backend="gloo", timeout=_SILENCE)
        self._watcher = threading.Thread(target=self._watch, args=[pulse], daemon=True)
        self._watcher.start()
        signal.signal(signal.SIGTERM, self._terminate)

    def threads(self, asked: int | None) -> int:
        return max(super().threads(asked) // self._neighbours, 1)

    def device(self, asked: str | Device) -> Device:
        return device_of(f"cuda:{os.environ['LOCAL_RANK']}" if asked == "cuda" else asked)

    def set_restart_folder(self, folder: Path) -> None:
        self._job.set("socnav/folder", os.fsencode(folder))

    def broadcast(self, message: Any = None) -> Any:
        self._together(dist.broadcast_object_list, box := [message], 0)
        return box[0]

    def all_reduce(self, *numbers: float) -> Sequence[float]:
        self._together(dist.all_reduce, sums := torch.tensor(numbers, dtype=torch.float64))
        return sums.tolist()

    def mean_and_std(self, mean: Tensor, deviation: Tensor, count: int) -> tuple[Tensor, Tensor]:
        centre, spread = mean.cpu().double(), deviation.cpu().double()
        sums = count * torch.stack([torch.ones_like(centre), centre, centre**2 + spread**2])
        self._together(dist.all_reduce, sums)
        centre, square = sums[1:] / sums[0]
        return centre.to(mean), (square - centre**2).clamp(min=0).sqrt().to(deviation)

    def all_reduce_mean(self, tensors: Sequence[Tensor], share: float) -> None:
        self._as_one(tensors, lambda flat: dist.all_reduce(flat.mul_(share)))

    def broadcast_tensors(self, tensors: Sequence[Tensor]) -> None:
        self._as_one(tensors, partial(dist.broadcast, src=0))

    def finish(self) -> None:
        """Wait for the leader's last writes: torchrun ends all once one has exited."""
        self._together(dist.barrier)

    def explain(self, error: SocNavError) -> BaseException:
        """Return what to raise, so that each machine prints the first cause, once."""
        self._ending.set()
        with suppress(dist.DistError):  # the store's machine may be the one that was lost
            own = (
                str(error) if self.is_main or str(error) == _LOST else f"rank {self.rank}: {error}"
            )
            cause = self._store.compare_set("failure", "", own).decode()
            if self._store.add(f"told/{os.environ['GROUP_RANK']}", 1) > 1:
                return SystemExit(_FAILED)
            return RankError(cause)
        return error

    def close(self) -> None:
        self._ending.set()
        self._watcher.join()
        dist.destroy_process_group()

    def _attempt(self) -> str:
        """Agree on a new name: torchrun's store keeps the addresses of ranks that have died.

        Its count of restarts will not do, because that can differ between machines.
        """
        store, name = dist.PrefixStore("socnav", self._job), secrets.token_hex()
        if not self.is_main:
            store.set(f"asks/{self.rank}", name)
            name = store.get(f"answer/{name}").decode()
        store.add(f"agreed/{name}", 1)
        while self.is_main and store.add(f"agreed/{name}", 0) < self.world_size:
            for rank in range(1, self.world_size):
                store.set(f"answer/{store.get(f'asks/{rank}').decode()}", name)
            time.sleep(0.05)
        return name

    @torch.no_grad()
    def _as_one(self, tensors: Sequence[Tensor], collective: Callable[[Tensor], Any]) -> None:
        """Even a GPU's go by way of the CPU: the default networks are well under a megabyte."""
        self._together(collective, flat := torch.cat([each.flatten() for each in tensors]).cpu())
        flat = flat.to(tensors[0].device)
        for each, piece in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            each.copy_(piece.view_as(each))

    def _together(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            collective(*arguments)
        except RuntimeError as error:
            self._ending.set()
            raise RankError(_LOST) from error

    def _watch(self, pulse: Any) -> None:
        """End this rank if another is lost while it is busy, or waits for one that fell silent."""
        with suppress(RuntimeError):
            while not self._ending.wait(_PULSE):
                dist.barrier(pulse)
        if not self._ending.wait(_GRACE):
            print(_LOST, file=sys.stderr, flush=True)
            os._exit(_FAILED)

    def _terminate(self, number: int, _: object) -> None:
        if not self._ending.is_set():  # or torchrun would cut off the last message
            sys.exit(128 + number)


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Yield the ranks of this process, which is to exit after the block."""
    if not (dist.is_available() and dist.is_torchelastic_launched()):
        yield ALONE
        return
    try:
        group = _Group()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise RankError(f"the ranks cannot connect; check GLOO_SOCKET_IFNAME: {cause}") from None
    try:
        yield group
        group.finish()
    except SocNavError as error:
        raise group.explain(error) from None
    finally:
        group.close()
