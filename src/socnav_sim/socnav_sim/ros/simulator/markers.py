"""The two messages that draw a world: what stays put, and what moves."""

from collections import deque

import numpy as np

from socnav_sim.engine.state import Array
from socnav_sim.mapping import FloorGrid
from socnav_sim.render import palette
from socnav_sim.ros.markers.builder import MarkerArrayBuilder
from socnav_sim.ros.markers.people import draw_groups, draw_people
from socnav_sim.ros.markers.scenery import draw_scenery
from socnav_sim.ros.markers.shapes import Points, box, circle, fan, join, loft, place, segments
from socnav_sim.ros.messages import frames
from socnav_sim.ros.simulator.messages import present_people
from socnav_sim.ros.simulator.world import LiveWorld

# Counted from the first robot outwards. They bound the size of a message, whatever the crowd.
MOST_DETAILED = 32
MOST_DRAWN = 2000

_TRAIL_SPACING = 400_000_000  # nanoseconds
_PERSON_TRAIL, _ROBOT_TRAIL = 7, 100  # points
_TELEPORT_SPEED = 5.0  # metres per second; a faster move is a teleport, and leaves no trail

_PENNANT = fan(np.array([(0, 0, 0.9), (0.5, 0, 1.07), (0, 0, 1.24)]))
_FLAG = join([box(0, 0, 0, 1.25, 0.03, 0.03), _PENNANT])
_TARGET = loft(24, (0, 0, 0.01, 1, 1), (0, 0, 0.05, 0.9, 0.9), (0, 0, 0.01, 0.8, 0.8), lid=False)
_HALO = fan(circle(24))

# The shapes of a robot of unit radius.
_BODY = loft(16, (0, 0, 0.04, 1, 1), (0, 0, 0.3, 0.96, 0.96))
_CHEVRON = np.array([(0.85, 0, 0.32), (-0.3, 0.5, 0.32), (-0.3, -0.5, 0.32)])
_MOST_SCANS_DRAWN = 16


class WorldMarkers:
    """Builds serialised MarkerArrays of a world."""

    def __init__(self, world: LiveWorld) -> None:
        self._world = world
        self._builder = MarkerArrayBuilder()
        self._scenery: tuple[FloorGrid, bytes] | None = None
        self._person_trails: deque[Points] = deque(maxlen=_PERSON_TRAIL)
        self._robot_trails: deque[Points] = deque(maxlen=_ROBOT_TRAIL)
        self._trailed_at = 0

    def scenery(self, grid: FloorGrid) -> bytes:
        """Return the floor and what stands on it, stamped with zero to be valid at any time."""
        if self._scenery is None or self._scenery[0] is not grid:
            builder = MarkerArrayBuilder()
            draw_scenery(builder, self._world.sim.obstacles(), grid)
            self._scenery = grid, builder.serialise(0)
        return self._scenery[1]

    def moving(self) -> bytes:
        world, builder = self._world, self._builder
        ids, people = present_people(world)
        x, y, _ = world.robots[0].pose
        nearest = np.argsort(np.hypot(people["x"] - x, people["y"] - y))[:MOST_DRAWN]
        ids, people = ids[nearest], people[nearest]
        draw_people(builder, ids, people, MOST_DETAILED, world.sensed_at / 1e9)
        draw_groups(builder, people)
        self._draw_trails(ids[:MOST_DETAILED])
        self._draw_robots()
        if len(world.robots) > 1:
            self._draw_fleet()
        return builder.serialise(world.sensed_at)

    def forget_trails(self) -> None:
        self._person_trails.clear()
        self._robot_trails.clear()

    def _draw_trails(self, ids: Array) -> None:
        state, now = self._world.sim.state, self._world.now
        people, robots = (
            np.where(each["active"], [each["x"], each["y"]], np.nan).T
            for each in (state.humans[0], state.robots[0])
        )
        if self._person_trails and len(self._person_trails[0]) != len(people):
            self._person_trails.clear()
        if now - self._trailed_at >= _TRAIL_SPACING:
            self._trailed_at = now
            self._person_trails.append(people)
            self._robot_trails.append(robots)
        paths = np.stack([each[ids] for each in (*self._person_trails, people)], axis=1)
        self._builder.lines("trails", segments(paths, 0.03), 0.04, palette.GAZE, 0.4)
        driven = segments(np.stack([*self._robot_trails, robots], axis=1), 0.05).reshape(-1, 2, 3)
        longest = _TELEPORT_SPEED * max(_TRAIL_SPACING / 1e9, self._world.sim.scenario.step)
        driven = driven[np.linalg.norm(driven[:, 0] - driven[:, 1], axis=1) < longest]
        self._builder.lines("trails", driven, 0.07, palette.ROBOT, 0.6)

    def _draw_robots(self) -> None:
        builder, sim = self._builder, self._world.sim
        robots = sim.state.robots[0]
        flat = np.array([1, 1, 0])
        targets = _TARGET * (robots["goal_radius"][:, None, None] * flat + (0.1, 0.1, 1))
        goals = [place(shape, robots["goal_x"], robots["goal_y"]) for shape in (targets, _FLAG)]
        builder.triangles("goal", join(goals), palette.GOAL)
        routes = [
            segments(sim.route(robot.pose[:2], robot.goal), 0.04)
            for robot in self._world.robots
            if not robot.record["arrived"]
        ]
        builder.lines("route", join(routes), 0.04, palette.GOAL, 0.8)
        halos = _HALO * (robots["radius"][:, None, None] + 0.15) + (0, 0, 0.05)
        halos = place(halos, robots["x"], robots["y"])
        builder.triangles("contact", halos[robots["contact"] != 0], palette.CONTACT, 0.7)

    def _draw_fleet(self) -> None:
        """Draw several robots and their scans, since one RViz can follow only one TF tree."""
        builder, sim = self._builder, self._world.sim
        robots = sim.state.robots[0]
        poses = robots["x"], robots["y"], robots["yaw"]
        scale = robots["radius"][:, None, None] * (1, 1, 0) + (0, 0, 1)
        builder.triangles("robots", place(_BODY * scale, *poses), palette.ROBOT)
        builder.triangles("robots", place(_CHEVRON * scale, *poses), palette.PAPER)
        ranges = sim.scans[0, :_MOST_SCANS_DRAWN]
        ranges = np.where(np.isfinite(ranges), ranges, np.nan)
        height = np.full(ranges.shape, frames.LASER_HEIGHT)
        x, y = sim.scenario.lidar.position
        hits = np.stack([x + ranges * sim.beams.cos, y + ranges * sim.beams.sin, height], axis=-1)
        hits = place(hits, *(each[:_MOST_SCANS_DRAWN] for each in poses))
        builder.spheres("scans", hits[np.isfinite(ranges)], 0.07, palette.ROBOT)
