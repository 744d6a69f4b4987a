import json
import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from socnav_rl import load_policy
from socnav_rl.policies import container
from socnav_rl.policies.base import PolicyError
from socnav_rl.policies.onnx_policy import OnnxPolicy
from socnav_rl.socnavgym.task import SocNavGymCard

CARD = SocNavGymCard(task="SocNavGym-v1", layout={"robot": (9,)}, drive="holonomic", period=1.0)


@pytest.fixture
def model(linear_graph):
    return linear_graph(CARD, np.random.default_rng(0).random((9, 3)))


def refusal(content):
    with pytest.raises(PolicyError) as caught:
        OnnxPolicy(content, "a.onnx")
    (line,) = str(caught.value).splitlines()
    assert line.startswith("a.onnx: ")
    return line


def with_card(model, text):
    model.metadata_props.add(key="socnav", value=text)
    return container.with_checksum(model.SerializeToString())


def test_the_file_is_plain_onnx_that_survives_another_tools_saving(model):
    content = container.pack(model, CARD)
    reread = onnx.load_from_string(content)
    onnx.checker.check_model(reread, full_check=True)
    assert json.loads(reread.metadata_props[0].value)["layout"] == {"robot": [9]}
    assert OnnxPolicy(reread.SerializeToString(), "a.onnx").card == CARD


def test_any_flipped_bit_is_found(model):
    content, chance = container.pack(model, CARD), np.random.default_rng(0)
    for place in range(len(content)):
        spoilt = bytearray(content)
        spoilt[place] ^= 1 << chance.integers(8)
        assert "damaged" in refusal(bytes(spoilt))


def test_a_file_that_is_cut_short_or_added_to_is_damaged(model):
    content = container.pack(model, CARD)
    for spoilt in (*(content[:end] for end in range(10, len(content))), content + b"\n"):
        assert "damaged" in refusal(spoilt)


def test_foreign_files_are_told_from_damaged_ones(model):
    for content in (model.SerializeToString(), b"", b"version https://git-lfs", b"PK\3\4" * 99):
        assert "not a policy file of SocNav's" in refusal(content)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2, "task": "New", "more": 1}, "reads version 1, got 2; upgrade SocNav"),
        ({"period": -1}, "period: expected seconds"),
        ({"task": "Chess"}, "actions: "),
        ({"drive": None}, "drive: SocNavGym-v1 needs one"),
        ({"layout": {"robot": [8]}}, "does not match its card: 'robot' is"),
        ({"layout": {"robot": [9], "humans": [14]}}, "'humans' is missing"),
        ({"task": "SocNav-v0", "look_ahead": 1.5}, "layout: made for another observation"),
    ],
)
def test_a_card_that_cannot_be_honoured_is_refused(model, changes, cause):
    assert cause in refusal(with_card(model, json.dumps(CARD.model_dump() | changes)))


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 100_000], ids=len)
def test_an_unreadable_card_is_refused(model, text):
    assert "card is missing or unreadable" in refusal(with_card(model, text))


@pytest.mark.parametrize("nested", [False, True])
def test_no_other_file_is_read(model, tmp_path, monkeypatch, nested):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").write_bytes(bytes(12))
    bias = TensorProto(name="bias", data_type=TensorProto.FLOAT, dims=[3], data_location="EXTERNAL")
    bias.external_data.add(key="location", value="private")
    del model.graph.initializer[1]
    if nested:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["bias"], value=bias))
    else:
        model.graph.initializer.append(bias)
    assert "keeps weights in another file" in refusal(container.pack(model, CARD))


@pytest.mark.parametrize(
    ("domain", "operator", "cause"),
    [
        ("ai.onnx.contrib", "PyOp", "custom operator 'ai.onnx.contrib.PyOp'"),
        ("", "Loop", "holds a loop"),
        ("", "Unheard", "ONNX Runtime cannot run it"),
    ],
)
def test_only_standard_arithmetic_is_run(model, capfd, domain, operator, cause):
    model.graph.node[0].domain, model.graph.node[0].op_type = domain, operator
    assert cause in refusal(container.pack(model, CARD))
    assert capfd.readouterr() == ("", "")


def test_what_is_too_large_or_no_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(container.MOST_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    causes = {"huge": "limit of 256 MiB", "pipe": "device", ".": "folder", "absent": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(PolicyError, match=cause):
            load_policy(tmp_path / name)


def test_the_recipe_keeps_no_folders_of_the_machine(model, tmp_path):
    recipe = {"lessons": [{"map": tmp_path / "lab.yaml"}], "network": f"{tmp_path}/net.py:Net"}
    content = container.pack(model, CARD.model_copy(update={"recipe": recipe}))
    kept = {"lessons": [{"map": "lab.yaml"}], "network": "net.py:Net"}
    assert OnnxPolicy(content, "a.onnx").card.recipe == kept
