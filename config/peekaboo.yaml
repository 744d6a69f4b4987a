# Read by `socnav peekaboo` and by peekaboo.launch.py, whose flags and arguments override it.
/**:
  ros__parameters:
    map: four_rooms          # a shipped map's name, or a JSON file
    seed: 0                  # fixes every episode
    lockstep: false          # advance only when every agent has acted, or `step` is called
    real_time_factor: 1.0    # 0 is as fast as possible
    command_timeout: 0.0     # seconds after which a command expires; 0 holds it
    autopilot: false         # a script plays the agents that nobody drives

    executable: ""           # a Unity build, or `editor` to wait for one; empty starts our game
    port: 0                  # the loopback port; 0 takes a free one, or the editor's 5004
    timeout: 60.0            # seconds to wait for the game to answer
    graphics: false          # let a Unity build open its window
    step_seconds: 0.06       # seconds between a Unity build's decisions
    alternating_rays: false  # a Unity build's Alternating Ray Order

    # Any setting of our game. For a Unity build, these describe its ray sensor.
    game:
      stacks: 1
      rays_per_side: 4
      ray_degrees: 45.0
      ray_length: 13.8
