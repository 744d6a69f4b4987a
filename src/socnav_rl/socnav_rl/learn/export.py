"""From a torch module to a policy file."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from socnav_rl.policies import container
from socnav_rl.policies.base import PolicyError
from socnav_rl.policies.onnx_policy import OnnxPolicy
from socnav_rl.tasks.card import Card
from socnav_sim.files.atomic import write_atomically

_OPSET = 18
_TOLERANCE = 1e-3  # of an action
_TIES = 0.01  # the share of rows in which rounding may decide between two equally good choices


def write_policy(
    path: str | Path, module: torch.nn.Module, examples: dict[str, torch.Tensor], card: Card
) -> None:
    """Write a policy file, whole or not at all, after checking that it acts as the module does.

    Args:
        path: The file, which is replaced if it exists.
        module: It takes the inputs in the order of `examples`, and returns the action.
        examples: A batch of each of `card.inputs`; real observations make the best check.
        card: See `card_for`.
    """
    content = exported(str(path), module, examples, card)
    try:
        write_atomically(Path(path), content)
    except OSError as error:
        raise PolicyError(f"{path}: {error.strerror}") from None


def exported(
    source: str, module: torch.nn.Module, examples: dict[str, torch.Tensor], card: Card
) -> bytes:
    """Return what `write_policy` writes. `source` is what errors call it."""
    if examples.keys() != card.inputs.keys():
        wanted = list(card.inputs)
        raise PolicyError(f"{source}: expected the inputs {wanted}, got {list(examples)}")
    examples = {name: batch.float() for name, batch in examples.items()}
    with _evaluating(module):
        with _quiet():
            model = _graph(source, module, examples, card)
        content = container.pack(model, card)
        runner = OnnxPolicy(content, source)
        _compare(runner, module, examples)
        _compare(runner, module, {name: batch[:1] for name, batch in examples.items()})
    return content


def _graph(
    source: str, module: torch.nn.Module, examples: dict[str, torch.Tensor], card: Card
) -> onnx.ModelProto:
    # Tracing takes an axis of length one to be fixed.
    inputs = tuple(torch.cat([batch[:1]] * 2) for batch in examples.values())
    shapes = [(None, *card.inputs[name]) for name in examples]
    free = torch.export.ShapesCollection()
    for batch, shape in zip(inputs, shapes, strict=True):
        free[batch] = {axis: torch.export.Dim.DYNAMIC for axis, n in enumerate(shape) if n is None}
    try:
        program: Any = torch.onnx.export(
            module,
            inputs,
            input_names=list(examples),
            output_names=["action"],
            dynamic_shapes=free.dynamic_shapes(module, inputs),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise PolicyError(f"{source}: torch cannot export the network: {cause}") from error
    model: onnx.ModelProto = program.model_proto
    return model


def _compare(
    runner: OnnxPolicy, module: torch.nn.Module, examples: dict[str, torch.Tensor]
) -> None:
    with torch.no_grad():
        expected = module(*examples.values()).cpu().numpy()
    if not np.isfinite(expected).all():
        raise PolicyError(f"{runner.source}: the network's actions are not finite")
    found = runner({name: batch.detach().cpu().numpy() for name, batch in examples.items()})
    wrong = ~np.isclose(found.reshape(expected.shape), expected, _TOLERANCE, _TOLERANCE).all(axis=1)
    if wrong.mean() > _TIES:
        raise PolicyError(
            f"{runner.source}: the exported graph differs from the network "
            f"on {wrong.sum()} of {len(wrong)} examples"
        )


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the exporter, which warns, logs and prints about its own workings."""
    disabled, sink = logging.root.manager.disable, io.StringIO()
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(), redirect_stdout(sink), redirect_stderr(sink):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
