"""The program that `socnav bench` runs."""

from socnav_bench.command import app

app(prog_name="socnav bench")
