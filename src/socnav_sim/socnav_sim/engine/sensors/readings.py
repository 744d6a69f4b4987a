"""Reading all the sensors of one world."""

from socnav_sim.engine.clock import step_seconds
from socnav_sim.engine.compiler import f32, kernel
from socnav_sim.engine.scratch import Scratch
from socnav_sim.engine.sensors.legs import advance_gaits
from socnav_sim.engine.sensors.lidar import Beams, LidarMount, scan
from socnav_sim.engine.sensors.localisation import localise
from socnav_sim.engine.sensors.timing import follow_sweep
from socnav_sim.engine.sensors.tracker import track
from socnav_sim.engine.state import NONE, Array, World


@kernel
def read_sensors(
    world: World, scratch: Scratch, beams: Beams, mount: LidarMount, scans: Array, tracks: Array
) -> None:
    """Read every robot's sensors, at a reset, at the end of a step, or again after an edit."""
    episode, last = world.episode, world.robots[0].sensed_tick
    stepped = last != NONE and last != episode.tick and episode.tick % episode.ticks_per_step == 0
    seconds = f32(episode.tick - last) * episode.tick_seconds if stepped else 0.0
    legs_seen = False
    for robot in world.robots:
        legs_seen |= robot.sees_legs
    if stepped and legs_seen:
        advance_gaits(world.humans, step_seconds(episode))
    for index in range(len(world.robots)):
        robot = world.robots[index]
        robot.sensed_tick, robot.scan_is_new = episode.tick, True
        if robot.lidar_period > 0.0:
            follow_sweep(robot, seconds, mount.coverage)
        if robot.scan_is_new:
            scan(world, index, beams, mount, scans[index], scratch.ranges)
        track(world, index, scratch, tracks[index])
        if robot.localisation_error > 0.0:
            localise(robot, last == NONE, stepped)
