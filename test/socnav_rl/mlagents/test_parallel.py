import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from socnav_rl.mlagents.client import bytes_channel
from socnav_rl.mlagents.connection import PeerError
from socnav_rl.mlagents.player import TrainerConnection, TrainerLeft, vector_observation
from socnav_rl.peekaboo import build_path, parallel_env
from socnav_sim.errors import SocNavError, UsageError

FLYER = "agent_3d_flyer_0"
STATS_CHANNEL = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520")


@pytest.fixture(scope="module")
def other(other_build):
    with closing(parallel_env(executable=other_build)) as env:
        yield env


def sampled(env):
    return {name: env.action_space(name).sample() for name in env.agents}


def test_our_build_plays_as_the_native_environment_and_passes_the_api_test(peekaboo_match):
    match = peekaboo_match
    arguments = ["--map", "two_teams", "--settings", json.dumps(match["settings"])]
    native = parallel_env("two_teams", **match["settings"])
    with closing(parallel_env(executable=build_path(), arguments=arguments)) as env:
        agents = sorted(env.client.agents.values(), key=lambda agent: agent.id)
        twins = dict(zip((agent.name for agent in agents), native.possible_agents, strict=True))

        def compare(ours, theirs):
            for name, twin in twins.items():
                for got, expected in zip(ours[:-1], theirs[:-1], strict=True):
                    assert np.array_equal(got[name], expected[twin])
                for key in ("team", "team_reward", "action_mask")[: 3 if env.agents else 2]:
                    np.testing.assert_equal(ours[-1][name][key], theirs[-1][twin][key])

        compare(env.reset(seed=match["seed"]), native.reset(seed=match["seed"]))
        for actions, _, restart in match["steps"]:
            compare(
                env.step(dict(zip(twins, actions, strict=True))),
                native.step(dict(zip(twins.values(), actions, strict=True))),
            )
            assert bool(env.agents) == (restart is None)
            if restart is not None:
                compare(env.reset(), native.reset())
        parallel_api_test(env, num_cycles=150)
        env.client.parameters.set_float_parameter("max_steps", np.nan)
        with pytest.raises(PeerError, match="max_steps: expected a whole number"):
            env.reset()


def test_another_build_passes_the_api_test_with_its_own_spaces(other):
    parallel_api_test(other, num_cycles=20)
    observations, infos = other.reset()
    assert sorted(other.possible_agents) == [FLYER, "walker_0", "walker_1"]
    assert all(observations[name] in other.observation_space(name) for name in other.agents)
    assert other.state() in other.state_space
    assert (infos[FLYER]["team"], infos[FLYER]["behaviour"]) == (1, "3D Flyer?team=1")
    masked = {
        other.action_space("walker_0").sample(infos["walker_0"]["action_mask"])[0]
        for _ in range(100)
    }
    assert masked == {1, 2, 3}


def test_every_branch_reaches_its_own_agent(other):
    other.reset()
    actions = {"walker_0": [3, 2, 0], "walker_1": [0, 1, 1], FLYER: ([0.5, -0.25], [2])}
    observations, *_, infos = other.step(actions)
    assert observations["walker_0"][0].tolist() == [3, 2, 0]
    assert observations["walker_1"][0].tolist() == [0, 1, 1]
    assert not infos[FLYER]["deciding"]
    assert other.step(sampled(other))[0][FLYER].tolist() == [0.5, -0.25, 2]


def test_agents_end_one_by_one_with_their_last_rewards_and_the_rest_play_on(other):
    other.reset()
    endings = []
    for step in range(1, 9):
        observations, rewards, terminated, truncated, _ = other.step(
            sampled(other) | {"walker_1": [step % 4, 0, 1]}
        )
        assert observations["walker_1"][0].tolist() == [step % 4, 0, 1]
        over = set(rewards) - set(other.agents)
        endings += [(step, name, rewards[name], terminated[name], truncated[name]) for name in over]
    assert endings == [
        (3, "walker_0", 3.5, True, False),
        (6, FLYER, 0, False, True),
        (8, "walker_1", -1, True, False),
    ]
    assert not other.agents and len(other.possible_agents) == 3


@pytest.mark.parametrize(
    "wrong",
    [
        {"walker_0": [4, 0, 0]},
        {"walker_0": [0.5, 0, 0]},
        {"walker_0": [0, 0]},
        {FLYER: ([np.nan, 0], [0])},
        {FLYER: 1},
        {"nobody": [0]},
    ],
)
def test_a_wrong_action_is_refused_and_costs_no_step(other, wrong):
    other.reset()
    with pytest.raises(UsageError, match=next(iter(wrong))):
        other.step(sampled(other) | wrong)
    assert other.step(sampled(other))[1]["walker_0"] == 1


def test_a_huge_action_is_refused_in_one_short_line(other):
    other.reset()
    with pytest.raises(UsageError, match=r"^walker_0: .{,100}$"):
        other.step(sampled(other) | {"walker_0": [0] * 100_000})


def test_a_second_game_on_the_port_is_turned_away(other):
    other.reset()
    with ThreadPoolExecutor() as pool:
        second = pool.submit(TrainerConnection, other.client.connection.port, "Second", "1")
        for _ in other.client.until_timeout():
            assert sorted(other.reset()[0]) == [FLYER, "walker_0", "walker_1"]
            if second.done():
                break
    with pytest.raises(SocNavError, match="another game is connected"):
        second.result()


@pytest.mark.parametrize(
    ("sensors", "messages"),
    [
        ([[np.nan, 0]], []),
        ([[0, 0, 0]], []),
        ([], []),
        ([[0, 0]], [(STATS_CHANNEL, b"\1\0\0\0\xff")]),
    ],
)
def test_a_malformed_message_is_blamed_on_the_game(free_port, sensors, messages):
    def records(sensors):
        return {"Dot": [{"id": 0, "observations": [vector_observation("", s) for s in sensors]}]}

    def play():
        with suppress(TrainerLeft), closing(TrainerConnection(free_port, "Broken", "1")) as trainer:
            trainer.exchange(records([[0, 0]]), {"Dot": {"num_continuous_actions": 1}})
            trainer.exchange(records(sensors), None, messages)

    with ThreadPoolExecutor() as pool:
        pool.submit(play)  # before its trainer
        with closing(parallel_env(executable="editor", port=free_port)) as env:
            env.reset()
            with pytest.raises(PeerError, match="broke the protocol"):
                env.step(sampled(env))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the kernel's socket table")
def test_the_server_listens_on_loopback_only(other):
    port = f"{other.client.connection.port:04X}"
    tables = [path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()]
    rows = [line.split() for path in tables for line in path.read_text().splitlines()]
    hosts = [row[1][:-5] for row in rows if row[1].endswith(f":{port}") and row[3] == "0A"]
    assert hosts and all(host.endswith("0100007F") for host in hosts)


def test_a_crash_or_a_freeze_is_named_and_frees_the_port(other_build, free_port):
    for fault, words in (("crash", "status 3: out of memory"), ("freeze", "answer within 0.5 s")):
        with closing(parallel_env(executable=other_build, port=free_port)) as env:
            env.client.parameters.set_float_parameter(fault, 1)
            env.reset()
            env.client.connection._timeout = 0.5 if fault == "freeze" else 30
            for _ in range(2):
                with pytest.raises(PeerError, match=words):
                    env.step(sampled(env))
        assert env.client.connection._process.poll() is not None


def test_a_message_on_the_callers_channel_goes_with_the_first_reset(other_build):
    channel = bytes_channel(UUID(int=1))
    with closing(parallel_env(executable=other_build, channels=[channel])) as env:
        channel.send_raw_data(b"level 2")
        env.reset()
        assert not channel.message_queue


def test_a_build_that_cannot_start_says_why(tmp_path, free_port):
    with pytest.raises(UsageError, match="no build at"):
        parallel_env(executable=tmp_path / "absent")
    (tmp_path / "text").touch()
    with pytest.raises(UsageError, match="expected a list"):
        parallel_env(executable=tmp_path / "text", arguments="--map hurdles")
    with pytest.raises(PeerError, match="Permission denied"):
        parallel_env(executable=tmp_path / "text", port=free_port)
    with pytest.raises(PeerError, match=r"did not connect within 0\.2 s"):
        parallel_env(executable="editor", port=free_port, timeout=0.2)
    with socket.create_server(("127.0.0.1", free_port)), pytest.raises(PeerError, match="in use"):
        parallel_env(executable="editor", port=free_port)


def test_python_exits_though_nobody_closes_the_environment(other_build):
    code = f"import socnav_rl.peekaboo as p; env = p.parallel_env(executable={other_build!r})"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
