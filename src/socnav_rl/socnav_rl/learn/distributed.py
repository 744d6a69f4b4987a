"""Data-parallel training on the processes ("ranks") that torchrun starts and supervises."""

import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from socnav_sim.compute.devices import Device
from socnav_sim.compute.workers import available_cores
from socnav_sim.device_choice import device_of
from socnav_sim.errors import SocNavError

_FAILED = 2  # the command's exit status after an error
_LOST = "another rank has ended or cannot be reached; --resume continues from the last checkpoint"


class RankError(SocNavError):
    """One of a run's processes has failed."""


class Ranks:
    """The processes of a run. This base class is a single process, which exchanges nothing.

    With several processes, every rank must make the same calls in the same order.
    """

    rank, world_size = 0, 1
    restart_folder: Path | None = None  # the run to resume, if torchrun has restarted the ranks

    @property
    def is_main(self) -> bool:
        """Whether this is rank 0, which reads the recipe, evaluates and writes the run's files."""
        return self.rank == 0

    def share_of(self, total: int) -> int:
        """Return how many of `total` items, such as worlds, belong to this rank."""
        return len(range(self.rank, total, self.world_size))

    def threads(self, asked: int | None) -> int:
        """Return this rank's share of `asked` threads, or by default of its machine's cores."""
        return asked or available_cores()

    def device(self, asked: str | Device) -> Device:
        """Return this rank's device. Under torchrun, "cuda" means the GPU of its local rank."""
        return device_of(asked)

    def set_restart_folder(self, folder: Path) -> None:
        """Record the run's folder, so that restarted ranks find it in `restart_folder`."""

    def broadcast(self, value: Any = None) -> Any:
        """Return rank 0's `value`, which may be any object that can be pickled."""
        return value

    def broadcast_tensors(self, tensors: Sequence[Tensor]) -> None:
        """Overwrite each tensor with rank 0's."""

    def all_reduce(self, *numbers: float) -> Sequence[float]:
        """Return the sum of each number over the ranks."""
        return numbers

    def all_reduce_mean(self, tensors: Sequence[Tensor], weight: float) -> None:
        """Overwrite each tensor with its weighted mean over the ranks, whose weights sum to 1."""

    def mean_and_std(self, mean: Tensor, std: Tensor, count: int) -> tuple[Tensor, Tensor]:  # noqa: ARG002
        """Combine the mean and standard deviation of each rank's `count` samples."""
        return mean, std


ALONE = Ranks()


class _TorchrunRanks(Ranks):
    """The ranks that torchrun started, on any number of machines."""

    def __init__(self) -> None:
        self._local_world_size = int(os.environ["LOCAL_WORLD_SIZE"])
        self._job_store, self.rank, self.world_size = next(dist.rendezvous("env://"))
        if self._local_world_size == self.world_size:  # one machine needs only its loopback
            os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
        if self._job_store.check(["socnav/folder"]):
            self.restart_folder = Path(os.fsdecode(self._job_store.get("socnav/folder")))
        # torchrun's store outlives a restart, and still holds the addresses of the old ranks.
        attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
        self._store = dist.PrefixStore(f"socnav/{attempt}", self._job_store)
        dist.init_process_group(
            "gloo", store=self._store, rank=self.rank, world_size=self.world_size
        )
        self._failing = False
        signal.signal(signal.SIGTERM, self._on_sigterm)

    def threads(self, asked: int | None) -> int:
        return max(super().threads(asked) // self._local_world_size, 1)

    def device(self, asked: str | Device) -> Device:
        return device_of(f"cuda:{os.environ['LOCAL_RANK']}" if asked == "cuda" else asked)

    def set_restart_folder(self, folder: Path) -> None:
        self._job_store.set("socnav/folder", os.fsencode(folder))

    def broadcast(self, value: Any = None) -> Any:
        self._call(dist.broadcast_object_list, box := [value], 0)
        return box[0]

    def broadcast_tensors(self, tensors: Sequence[Tensor]) -> None:
        self._call_flattened(partial(dist.broadcast, src=0), tensors)

    def all_reduce(self, *numbers: float) -> Sequence[float]:
        self._call(dist.all_reduce, sums := torch.tensor(numbers, dtype=torch.float64))
        return sums.tolist()

    def all_reduce_mean(self, tensors: Sequence[Tensor], weight: float) -> None:
        self._call_flattened(lambda flat: dist.all_reduce(flat.mul_(weight)), tensors)

    def mean_and_std(self, mean: Tensor, std: Tensor, count: int) -> tuple[Tensor, Tensor]:
        centre, spread = mean.cpu().double(), std.cpu().double()
        sums = count * torch.stack([torch.ones_like(centre), centre, centre**2 + spread**2])
        self._call(dist.all_reduce, sums)
        centre, square = sums[1:] / sums[0]
        return centre.to(mean), (square - centre**2).clamp(min=0).sqrt().to(std)

    def barrier(self) -> None:
        self._call(dist.barrier)

    def first_failure(self, error: SocNavError) -> BaseException:
        """Return the exception to raise, so that each machine prints the first error only once."""
        self._failing = True
        with suppress(dist.DistError):  # the store may be on the machine that was lost
            prefix = "" if self.is_main or str(error) == _LOST else f"rank {self.rank}: "
            first = self._store.compare_set("failure", "", f"{prefix}{error}").decode()
            printed = self._store.add(f"printed/{os.environ['GROUP_RANK']}", 1) > 1
            return SystemExit(_FAILED) if printed else RankError(first)
        return error

    def _call(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            collective(*arguments)
        except RuntimeError as error:  # a closed connection, or torch's timeout
            self._failing = True
            raise RankError(_LOST) from error

    @torch.no_grad()
    def _call_flattened(
        self, collective: Callable[[Tensor], Any], tensors: Sequence[Tensor]
    ) -> None:
        """Exchange the tensors as one, on the CPU: the default networks are under a megabyte."""
        self._call(collective, flat := torch.cat([each.flatten() for each in tensors]).cpu())
        flat = flat.to(tensors[0].device)
        for each, piece in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            each.copy_(piece.view_as(each))

    def _on_sigterm(self, number: int, _: object) -> None:
        """Exit, unless this rank is already exiting and has yet to print its error."""
        if not self._failing:
            sys.exit(128 + number)


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Connect to the other ranks if torchrun started this process, which must exit afterwards."""
    if not (dist.is_available() and dist.is_torchelastic_launched()):
        yield ALONE
        return
    try:
        ranks = _TorchrunRanks()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise RankError(f"the ranks cannot connect; check GLOO_SOCKET_IFNAME: {cause}") from None
    try:
        yield ranks
        ranks.barrier()  # for rank 0's last writes, since torchrun ends all ranks if one fails
    except SocNavError as error:
        raise ranks.first_failure(error) from None
    finally:
        dist.destroy_process_group()
