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
        str,
        typer.Option(metavar="NAME|FILE", help="Robot preset or file, for its size and limits."),
    ],
    policy: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="A shipped policy, or an ONNX file.")
    ] = "office",
    scan: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="The lidar to use, if there are several.")
    ] = None,
    odom: Annotated[
        str | None,
        typer.Option(metavar="TOPIC|none", help="The odometry to use, if there are several."),
    ] = None,
    json: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the summary and the findings as JSON."),
    ] = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the tracks of walking people as CSV.")
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a video of the replay, as MP4 or GIF."),
    ] = None,
) -> None:
    """Replay a bag through the guard and a policy. This needs no ROS."""
    from socnav_cli.bag.run import OutputFiles, run_bag

    outputs = OutputFiles(json, tracks, video)
    with checked_outputs({f"--{flag}": file for flag, file in outputs._asdict().items() if file}):
        note_inputs(path, robot, policy)
        run_bag(path, robot, policy, scan, odom, outputs)
