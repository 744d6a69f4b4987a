"""`socnav bag`."""

from pathlib import Path
from typing import Annotated

import typer

from socnav_sim.files.outputs import checked_outputs, note_inputs


def bag(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="BAG", help="A ROS 1 .bag, or a ROS 2 recording's folder, .db3 or .mcap file."
        ),
    ],
    robot: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="A preset or a robot file: size and limits.")
    ],
    policy: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="A shipped policy, or an ONNX file.")
    ] = "office",
    scan: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="The lidar to use, if there are several.")
    ] = None,
    odom: Annotated[
        str | None, typer.Option(metavar="TOPIC|none", help="The odometry to use, likewise.")
    ] = None,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the totals and the findings.")
    ] = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the people who walk, as CSV.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Film it into an MP4 or a GIF.")
    ] = None,
) -> None:
    """Say what the guard and a policy would have done on a recording. It needs no ROS."""
    from socnav_cli.bag.run import OutputFiles, run_bag

    outputs = OutputFiles(json, tracks, video)
    with checked_outputs({f"--{flag}": file for flag, file in outputs._asdict().items() if file}):
        note_inputs(path, robot, policy)
        run_bag(path, robot, policy, scan, odom, outputs)
