"""What a task's compiled step does with each world: leave it, step it, or start a new episode."""

SKIP, STEP, RESTART = range(3)
