"""The floor as an occupancy grid."""

import array

from nav_msgs.msg import OccupancyGrid

from socnav_sim.mapping import FloorGrid
from socnav_sim.ros.messages import frames
from socnav_sim.ros.messages.conversions import header, pose_message
from socnav_sim.ros.messages.frames import Pose2D


def map_message(grid: FloorGrid) -> OccupancyGrid:
    """Return the map, stamped with zero so that RViz can place it at any time."""
    message = OccupancyGrid(
        header=header(frames.MAP, 0), data=array.array("b", grid.cells.tobytes())
    )
    message.info.height, message.info.width = grid.cells.shape
    message.info.resolution = grid.resolution
    message.info.origin = pose_message(Pose2D(grid.x, grid.y))
    return message
