"""The totals of a replay, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from socnav_cli.bag.driver import GOAL_AHEAD
from socnav_cli.bag.replay import Moment
from socnav_cli.doctor.senses import CAUSES

FORMAT_VERSION = 1

_MOST_SPELLS_SHOWN = 5


class Summary:
    """Adds up moments."""

    def __init__(self) -> None:
        self.scans, self.seconds = 0, 0.0
        self._causes: Counter[str] = Counter()
        self._spells: list[dict[str, Any]] = []  # of scans in a row that one cause blocks
        self._last_cause: str | None = None
        self._wishes, self._wished, self._turned, self._allowed = 0, 0.0, 0.0, 0.0

    @property
    def blocked_share(self) -> float:
        return self._causes.total() / self.scans

    def add(self, moment: Moment) -> None:
        self.scans, self.seconds = self.scans + 1, round(moment.time, 3)
        cause = moment.block and moment.block.cause
        if cause:
            self._causes[cause] += 1
            if cause != self._last_cause:
                self._spells.append({"cause": cause, "start": self.seconds})
            self._spells[-1]["end"] = self.seconds
        self._last_cause = cause
        if moment.wish is not None:
            self._wishes += 1
            self._wished += moment.wish[0]
            self._turned += abs(moment.wish[2])
            self._allowed += moment.command[0]

    def as_json(self) -> dict[str, Any]:
        return {
            "scans": self.scans,
            "seconds": self.seconds,
            "blocked_share": self.blocked_share,
            "blocked_by": {cause: self._causes[cause] / self.scans for cause in CAUSES},
            "blocked_spells": self._spells,
            "driving": self._driving(),
        }

    def guard_lines(self) -> Iterator[str]:
        yield (
            f"It would allow no forward motion in {self.blocked_share:.1%} of {self.scans} scans, "
            f"over {self.seconds:.1f} s."
        )
        for cause, count in self._causes.most_common():
            spells = [each for each in self._spells if each["cause"] == cause]
            longest = sorted(spells, key=lambda each: each["start"] - each["end"])
            shown = sorted(longest[:_MOST_SPELLS_SHOWN], key=lambda each: each["start"])
            when = ", ".join(f"{each['start']:.1f}–{each['end']:.1f} s" for each in shown)
            more = f", and {len(spells) - len(shown)} more" if len(spells) > len(shown) else ""
            yield f"{count / self.scans:6.1%}  {CAUSES[cause]}: {when}{more}"

    def policy_line(self) -> str:
        if (driving := self._driving()) is None:
            return "It never got to drive; the findings say why."
        return (
            f"With a goal {GOAL_AHEAD:g} m ahead, it would ask for {driving['wished_speed']:.2f} "
            f"m/s and turn at {driving['wished_turn_rate']:.2f} rad/s on average. The guard would "
            f"send {driving['allowed_speed']:.2f} m/s."
        )

    def _driving(self) -> dict[str, float] | None:
        if not self._wishes:
            return None
        return {
            "wished_speed": self._wished / self._wishes,
            "wished_turn_rate": self._turned / self._wishes,
            "allowed_speed": self._allowed / self._wishes,
        }
