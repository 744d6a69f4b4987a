"""Domain randomisation: another robot and other sensors in each episode."""

from socnav_sim.engine.compiler import f32, i64, kernel
from socnav_sim.engine.geometry import PI, lesser
from socnav_sim.engine.rng import happens, heading, randint, uniform_in
from socnav_sim.engine.state import Record, record

_RANGE = ("f4", 2)

RANDOMISATION = record(
    radius=_RANGE,  # metres
    speed=_RANGE,  # factors of the scenario's limits, as are the next two
    yaw_rate=_RANGE,
    acceleration=_RANGE,
    delay_ticks=("i4", 2),
    lidar_range=_RANGE,  # a factor
    lidar_noise=_RANGE,
    lidar_rate=_RANGE,
    lidar_dropout=_RANGE,
    lidar_edge_dropout=_RANGE,
    lidar_mixed_pixels=_RANGE,
    lidar_grazing_angle=_RANGE,
    lidar_dark_share=_RANGE,
    lidar_dark_range=_RANGE,
    localisation_error=_RANGE,
    blind_sector=_RANGE,  # its width
    tracker_range=_RANGE,  # a factor
    tracker_noise=_RANGE,
    tracker_miss_rate=_RANGE,
    tracker_ghost_rate=_RANGE,
    blind="f4",  # this and the following fields are probabilities
    legs="f4",
    table_legs="f4",
    no_tracker="f4",
    sweeps="f4",
)

_NARROW = f32(0.04)  # radians; a sector no wider is a post on the robot, and may be anywhere


@kernel
def randomise(robot: Record, ranges: Record) -> None:
    """Randomise a robot. It was placed with room for the largest radius that it can get."""
    robot.radius = uniform_in(robot, ranges.radius)
    speed, acceleration = uniform_in(robot, ranges.speed), uniform_in(robot, ranges.acceleration)
    robot.max_speed *= speed
    robot.max_reverse_speed *= speed
    robot.max_yaw_rate *= uniform_in(robot, ranges.yaw_rate)
    robot.max_acceleration *= acceleration
    robot.max_yaw_acceleration *= acceleration
    robot.delay_ticks = randint(robot, i64(ranges.delay_ticks[0]), i64(ranges.delay_ticks[1]))

    robot.lidar_range *= uniform_in(robot, ranges.lidar_range)
    robot.lidar_noise = uniform_in(robot, ranges.lidar_noise)
    if happens(robot, ranges.blind):
        width = uniform_in(robot, ranges.blind_sector)
        if happens(robot, 0.3):
            width = lesser(width, _NARROW)
        centre = heading(robot) if width <= _NARROW else PI
        if robot.blind_width == 0.0:  # a robot that has a blind sector keeps its own
            robot.blind_centre, robot.blind_width = centre, width
    robot.sees_legs |= happens(robot, ranges.legs)
    robot.sees_table_legs |= happens(robot, ranges.table_legs)

    robot.tracker_range *= uniform_in(robot, ranges.tracker_range)
    robot.tracker_noise = uniform_in(robot, ranges.tracker_noise)
    robot.tracker_velocity_noise = 2.5 * robot.tracker_noise
    robot.tracker_miss_rate = uniform_in(robot, ranges.tracker_miss_rate)
    robot.tracker_ghost_rate = uniform_in(robot, ranges.tracker_ghost_rate)
    if happens(robot, ranges.no_tracker):
        robot.tracker_range = 0.0

    rate = uniform_in(robot, ranges.lidar_rate)
    if happens(robot, ranges.sweeps) and robot.lidar_period == 0.0:
        robot.lidar_period = 1.0 / rate
    robot.lidar_dropout = uniform_in(robot, ranges.lidar_dropout)
    robot.lidar_edge_dropout = uniform_in(robot, ranges.lidar_edge_dropout)
    robot.lidar_mixed_pixels = uniform_in(robot, ranges.lidar_mixed_pixels)
    robot.lidar_grazing_angle = uniform_in(robot, ranges.lidar_grazing_angle)
    robot.lidar_dark_share = uniform_in(robot, ranges.lidar_dark_share)
    robot.lidar_dark_range = uniform_in(robot, ranges.lidar_dark_range)
    robot.localisation_error = uniform_in(robot, ranges.localisation_error)
