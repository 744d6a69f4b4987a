"""The game's parameters and process, and a ROS clock that runs forwards through resets."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import StrictBool, StrictStr, model_validator

from socnav_rl.mlagents.client import Action, AgentUpdate, Client, bytes_channel
from socnav_rl.peekaboo import build
from socnav_sim import peekaboo
from socnav_sim.files.fields import FieldError, count, number
from socnav_sim.peekaboo import Game
from socnav_sim.peekaboo.state import STEP_SECONDS
from socnav_sim.ros.runtime.world_loop import WorldParameters

_FIRST_STAMP = 10**9  # to TF, a stamp of zero means "the latest"
_RESTART = 10**6  # nanoseconds from an ending to the next episode, so that each has its own stamp
_FASTEST = 100.0  # Unity's greatest time scale; the bridge does the pacing

_OUR_GAME_ONLY = ("map", "autopilot")
_EXECUTABLE_ONLY = ("graphics", "step_seconds", "alternating_rays")


class PeekabooParameters(WorldParameters):
    """The Peekaboo node's parameters. Those named `game.…` are the game's settings."""

    file = "peekaboo.yaml"

    map: StrictStr = "four_rooms"
    autopilot: StrictBool = False
    executable: StrictStr = ""
    port: Annotated[int, count(0, 65535)] = 0
    timeout: Annotated[float, number("seconds", 0.1, 86400)] = 60.0
    graphics: StrictBool = False
    step_seconds: Annotated[float, number("seconds", 0.001, 60)] = STEP_SECONDS
    alternating_rays: StrictBool = False
    game: peekaboo.Settings = peekaboo.Settings()

    @model_validator(mode="after")
    def _refuse_unused(self) -> "PeekabooParameters":
        for name in _OUR_GAME_ONLY if self.executable else _EXECUTABLE_ONLY:
            if getattr(self, name) != PeekabooParameters.model_fields[name].default:
                which = "our own game" if self.executable else "an executable"
                raise FieldError(name, f"this is only for {which}")
        return self


class GameProcess:
    """Starts the game. If it is our own, `game` is a copy of it that follows every step.

    `reset` and `advance` yield groups of reports, and update `now` and `game` for each group.
    """

    def __init__(self, settings: PeekabooParameters, while_waiting: Callable[[], None]) -> None:
        self.now = _FIRST_STAMP
        self.game: Game | None = None
        self.step_seconds = settings.step_seconds if settings.executable else STEP_SECONDS
        self._state = bytes_channel(build.STATE_CHANNEL)
        options: dict[str, Any] = {"executable": settings.executable}
        if not settings.executable:
            # This also checks the map, and compiles the game before the timeout runs.
            self.game = Game(settings.map, threads=1, **settings.game.model_dump())
            game = [f"--map={settings.map}", "--settings", settings.game.model_dump_json()]
            options = {
                "executable": build.COMMAND,
                "arguments": [*game, "--share-state"],
                "names": dict(enumerate(self.game.names)),
            }
        self.client = Client(
            seed=settings.seed,
            port=settings.port or None,
            timeout=settings.timeout,
            graphics=settings.graphics,
            time_scale=_FASTEST,
            channels=[self._state],
            while_waiting=while_waiting,
            **options,
        )

    def reset(self, seed: int | None) -> Iterator[list[AgentUpdate]]:
        reports = self.client.reset(seed)
        self._follow_game()
        self.now += _RESTART
        yield reports

    def advance(self, actions: Mapping[str, Action]) -> Iterator[list[AgentUpdate]]:
        """Step the game until some agent needs a decision."""
        self.now += round(self.step_seconds * 1e9)
        for _ in self.client.until_timeout():
            reports, actions = self.client.step(actions), {}
            self._follow_game()
            if endings := [report for report in reports if report.ended]:
                yield endings
                self.now += _RESTART
            if self.client.deciding:
                yield reports[len(endings) :]
                return

    def _follow_game(self) -> None:
        for state in self._state.get_and_clear_received_messages():
            if self.game is not None:
                self.game.restore(state)

    def close(self) -> None:
        self.client.close()
