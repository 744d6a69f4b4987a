"""Converts a sensor snapshot to the state from which SocNavGym's observation is made.

A config limits how many people and objects are observed. If there are more, the nearest are kept.
"""

import numpy as np

from socnav_rl.ros.robot_io.percepts import ObstacleMap, SensorSnapshot
from socnav_rl.socnavgym.worlds import SocNavGymWorlds
from socnav_sim.engine.state import (
    HUMAN,
    LAPTOP,
    NONE,
    PLANT,
    SITTING,
    STANDING,
    TABLE,
    TALKING,
    WALKING,
    WALL,
    WORKING,
    Array,
    unused,
)
from socnav_sim.ros.messages.frames import Pose2D
from socnav_sim.rules.socnavgym.state import THING

_ROBOT_MOTION = ("x", "y", "yaw", "forward", "leftward", "yaw_rate", "goal_x", "goal_y")


class RoomLoader:
    """Fills the one world of a batch, whose origin is the middle of the floor."""

    def __init__(self, sim: SocNavGymWorlds) -> None:
        self._sim = sim
        self._ids: list[int] = []  # the id of the person in each row
        self._tickets: dict[tuple[int, ...], int] = {}
        self._obstacles: ObstacleMap | None = None
        self._chosen: Array = np.zeros(0, np.int64)  # the index of the obstacle in each row

    def forget(self) -> None:
        self._ids, self._tickets, self._obstacles = [], {}, None
        self._sim.state.robots[0] = self._sim.rules.settings.robots

    def load(self, snapshot: SensorSnapshot) -> None:
        sim, (left, bottom, right, top) = self._sim, snapshot.site.floor
        room, robot = sim.state.rules.rooms[0], sim.state.robots[0, 0]
        size = (right - left, top - bottom) if right > left else sim.config.env.largest_map
        room["map_x"], room["map_y"] = size
        self._centre = complex(left + right, bottom + top) / 2
        for name in _ROBOT_MOTION:
            robot[name] = snapshot.robots[name][0, 0]
        self._recentre(robot)
        self._recentre(robot, "goal_")
        velocity = Pose2D(float(robot["forward"]), float(robot["leftward"]))
        robot["vx"], robot["vy"], _ = Pose2D(yaw=float(robot["yaw"])) @ velocity
        robot["active"] = True
        self._load_people(snapshot, self._load_things(snapshot))

    def _recentre(self, records: Array, prefix: str = "") -> None:
        records[f"{prefix}x"] -= self._centre.real
        records[f"{prefix}y"] -= self._centre.imag

    def _load_things(self, snapshot: SensorSnapshot) -> dict[int, int]:
        """Return the row of each laptop, by its id."""
        rules, capacity = self._sim.state.rules, self._sim.capacity
        obstacles = snapshot.site.obstacles
        most = {TABLE: capacity["tables"], PLANT: capacity["plants"], LAPTOP: capacity["laptops"]}
        most[WALL] = rules.things.shape[1] - sum(most.values())
        kinds = [_nearest(obstacles, obstacles["kind"] == k, n, snapshot) for k, n in most.items()]
        chosen = np.sort(np.concatenate(kinds))
        if snapshot.site is not self._obstacles or not np.array_equal(chosen, self._chosen):
            self._obstacles, self._chosen = snapshot.site, chosen
            self._place_things(snapshot.site, chosen)
        rules.things["user"] = NONE
        laptops = np.flatnonzero(obstacles["kind"][chosen] == LAPTOP).tolist()
        return {snapshot.site.ids[chosen[row]]: row for row in laptops}

    def _place_things(self, site: ObstacleMap, chosen: Array) -> None:
        rules = self._sim.state.rules
        kept, things = site.obstacles[chosen], np.zeros(len(chosen), THING)
        for name in ("x", "y", "yaw", "kind"):
            things[name] = kept[name]
        self._recentre(things)
        things["cos"], things["sin"] = np.cos(kept["yaw"]), np.sin(kept["yaw"])
        things["rim"] = 0.5 * kept["length"] * kept["round"]
        things["half_length"] = 0.5 * kept["length"] * ~kept["round"]
        things["half_width"] = 0.5 * kept["width"] * ~kept["round"]
        things["radius"] = things["rim"] + np.hypot(things["half_length"], things["half_width"])
        things["id"] = things["ticket"] = chosen
        things["raised"] = kept["z"] > 0
        rules.things[0, : len(things)], rules.rooms["things"] = things, len(things)

    def _load_people(self, snapshot: SensorSnapshot, laptops: dict[int, int]) -> None:
        sim, rules = self._sim, self._sim.state.rules
        chosen = _nearest(
            snapshot.humans, snapshot.humans["active"], sim.capacity["humans"], snapshot
        )
        humans, ids = snapshot.humans[chosen], snapshot.human_ids[chosen].tolist()
        self._recentre(humans)
        groups: dict[int, list[int]] = {}
        most = sim.config.env.max_human_in_h_h_interactions
        behaviours = zip(
            *(humans[name].tolist() for name in ("activity", "group", "laptop")), strict=True
        )
        for row, (reported, group, used) in enumerate(behaviours):
            members = groups.setdefault(group, [])
            activity = reported if STANDING <= reported <= SITTING else WALKING
            laptop = laptops.pop(used, NONE) if activity == WORKING else NONE
            if group != NONE and activity in (WALKING, TALKING) and len(members) < most:
                members.append(row)
            elif laptop != NONE:
                rules.things["user"][0, laptop] = row
            elif activity != WALKING:
                activity = STANDING
            humans["activity"][row], humans["laptop"][row] = activity, laptop
        humans["group"] = NONE
        parties = [rows for rows in groups.values() if rows][: rules.parties.shape[1]]
        for index, rows in enumerate(parties):
            humans["group"][rows] = index
        humans["activity"][(humans["activity"] == TALKING) & (humans["group"] == NONE)] = STANDING

        sim.state.humans[0] = unused(HUMAN, 1)
        sim.state.humans[0, : len(ids)], rules.rooms["people"] = humans, len(ids)
        rules.people["id"][0, : len(ids)] = np.array(ids, np.int64) % 2**31
        self._queue(ids, humans, parties)
        self._carry_bearings(ids, humans)
        self._load_parties(parties)

    def _queue(self, ids: list[int], humans: Array, parties: list[list[int]]) -> None:
        """Order the people as SocNavGym does: whoever changes role goes to the end of a list."""
        company = {row: rows for rows in parties for row in rows}
        roles = [
            (activity, *(ids[member] for member in company.get(row, [row])))
            for row, activity in enumerate(humans["activity"].tolist())
        ]
        places = [role for role in self._tickets if role in roles]
        places += [role for role in dict.fromkeys(roles) if role not in self._tickets]
        self._tickets = {role: place for place, role in enumerate(places)}
        self._sim.state.rules.people["ticket"][0, : len(ids)] = [self._tickets[r] for r in roles]

    def _carry_bearings(self, ids: list[int], humans: Array) -> None:
        """Move each remembered heading to its person's new row. A newcomer has not turned."""
        headings = self._sim.memory.headings["heading"][0]
        known = dict(zip(self._ids, headings.tolist(), strict=False))
        present = humans["yaw"] - self._sim.state.robots["yaw"][0, 0]
        headings[: len(ids)] = [known.get(*each) for each in zip(ids, present, strict=True)]
        self._ids = ids

    def _load_parties(self, members: list[list[int]]) -> None:
        humans, parties = self._sim.state.humans[0], self._sim.state.rules.parties[0]
        parties["size"] = 0
        for party, rows in zip(parties, members, strict=False):
            party["size"], party["moving"] = len(rows), humans["activity"][rows[0]] == WALKING
            party["x"], party["y"] = (humans[axis][rows].sum() / len(rows) for axis in "xy")


def _nearest(records: Array, eligible: Array, count: int, snapshot: SensorSnapshot) -> Array:
    """Return the indices of up to `count` records, in their own order."""
    robot, indices = snapshot.robots[0, 0], np.flatnonzero(eligible)
    if len(indices) <= count:
        return indices
    distances = np.hypot(records["x"][indices] - robot["x"], records["y"][indices] - robot["y"])
    return np.sort(indices[np.argsort(distances)[:count]])
