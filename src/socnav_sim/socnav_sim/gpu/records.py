"""Record arrays on a GPU. Torch has none, so they are tensors of bytes."""

from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor


def torch_type(dtype: DTypeLike) -> torch.dtype:
    """Return torch's name for one of NumPy's types of number."""
    named: torch.dtype = getattr(torch, np.dtype(dtype).name)
    return named


def numpy_type(dtype: torch.dtype) -> np.dtype[Any]:
    """Return NumPy's name for one of torch's."""
    return np.dtype(str(dtype).removeprefix("torch."))


class Records:
    """A record array on a GPU. As in NumPy, index it by a field's name or by position.

    >>> pairs = np.dtype([("x", "f4"), ("seen", "?")], align=True)
    >>> records = Records(torch.zeros((3, pairs.itemsize), dtype=torch.uint8), pairs)
    >>> records["x"][1] = 2.5
    >>> records[1:]["x"]
    tensor([2.5000, 0.0000])
    """

    def __init__(self, content: Tensor, dtype: np.dtype[Any]) -> None:
        self.content, self.dtype, self.shape = content, dtype, tuple(content.shape[:-1])

    def reshape(self, *shape: int) -> "Records":
        return Records(self.content.reshape(*shape, self.dtype.itemsize), self.dtype)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, str):
            return Records(self.content[index], self.dtype)
        assert self.dtype.fields is not None
        field, start = self.dtype.fields[index][:2]
        numbers = self.content[..., start : start + field.itemsize].view(torch_type(field.base))
        return numbers.view(*self.shape, *field.shape)
