import numpy as np
import yaml
from PIL import Image

from socnav_rl.envs.navigation import navigation_task


def test_following_the_look_ahead_point_gets_through_a_cluttered_map(tmp_path):
    grey, rng = np.full((600, 600), 254, np.uint8), np.random.default_rng(0)
    for row, column, height, width in rng.integers([0, 0, 2, 2], [590, 590, 30, 30], (160, 4)):
        grey[row : row + height, column : column + width] = 0
    Image.fromarray(grey).save(tmp_path / "map.pgm")
    keys = {"image": "map.pgm", "resolution": 0.05, "origin": [0, 0, 0]}
    (tmp_path / "map.yaml").write_text(
        yaml.safe_dump(keys | {"occupied_thresh": 0.65, "free_thresh": 0.2})
    )

    task = navigation_task(60, map=tmp_path / "map.yaml", humans=0, randomise=False)
    task.sim.seed(0)
    arrived = 0
    task.reset(np.ones(60, bool))
    while not task.finished.all():
        bearing = np.arctan2(
            task.policy_io.ego_states["ahead_y"], task.policy_io.ego_states["ahead_x"]
        )
        actions = np.stack([np.cos(bearing).clip(0) ** 8, 1.5 * bearing], axis=2)
        arrived += task.step(actions).success.sum()
    assert arrived >= 58
