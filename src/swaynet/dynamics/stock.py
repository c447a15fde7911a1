"""Ready-made buildings for a region, each as the settings of a `ShearBuilding`."""

from typing import Any

import numpy as np

from swaynet.dynamics.modes import undamped_modes

# Tables 7 and 8 of "Regional safety management using bi-directional building networks based on
# LSTM with time and frequency domain data", from the bottom story up.
_MASSES_KG = (
    (1200, 1200, 1040, 800, 800),
    (1200, 1200, 1200, 1040, 800, 800),
    (1200, 1200, 1200, 1200, 1040, 800, 800),
    (1500, 1500, 1500, 1300, 1300, 1000, 1000, 1000),
    (1500, 1500, 1500, 1300, 1300, 1300, 1000, 1000, 1000),
    (1700, 1500, 1500, 1300, 1300, 1300, 1300, 1300, 1000, 1000),
    (2500, 2000, 2000, 1500, 1500, 1300, 1300, 1300, 1000, 1000, 1000),
    (3000, 2500, 1500, 1500, 1500, 1500, 1300, 1300, 1300, 1000, 1000, 1000),
)
_STIFFNESSES_KN_PER_M = (
    (800, 680, 680, 640, 600),
    (1000, 1000, 850, 800, 750, 750),
    (1120, 1120, 1008, 952, 896, 840, 840),
    (1500, 1500, 1380, 1380, 1290, 1290, 1200, 1200),
    (1800, 1500, 1500, 1350, 1350, 1290, 1290, 1200, 1200),
    (1800, 1500, 1500, 1380, 1380, 1350, 1290, 1200, 1200, 1200),
    (1800, 1800, 1800, 1500, 1380, 1380, 1350, 1290, 1290, 1200, 1200),
    (2100, 1950, 1800, 1500, 1500, 1380, 1380, 1350, 1290, 1290, 1200, 1200),
)
_MIXED_STORIES = (2, 20, 7, 13, 4, 10, 16, 3)


def similar_building(index: int, seed: int) -> dict[str, Any]:
    """The paper's building number `index`, from 0; past the eighth, a seeded variation of one.

    A variation scales all stiffnesses by up to ±25%, and each mass and stiffness by up to ±10%.
    """
    masses = np.array(_MASSES_KG[index % 8], dtype=np.float64)
    stiffnesses = 1e3 * np.array(_STIFFNESSES_KN_PER_M[index % 8])
    if index >= 8:
        random = np.random.default_rng([seed, index])
        masses *= random.uniform(0.9, 1.1, len(masses))
        stiffnesses *= random.uniform(0.75, 1.25) * random.uniform(0.9, 1.1, len(masses))
    return {"masses": masses, "stiffnesses": stiffnesses, "damping_ratio": 0.02}


def mixed_building(index: int, seed: int) -> dict[str, Any]:
    """A seeded building of 2 to 20 stories, with 1–5% damping and a period near 0.1 s a story.

    The first eight have set numbers of stories, so that a small region spans the whole range.
    """
    random = np.random.default_rng([seed, index])
    stories = _MIXED_STORIES[index] if index < 8 else int(random.integers(2, 21))
    masses, stiffnesses = (
        scale
        * np.linspace(1, random.uniform(lightest_roof, 1), stories)
        * random.uniform(0.9, 1.1, stories)
        for scale, lightest_roof in ((2e5, 0.7), (2e8, 0.5))
    )
    period = stories * random.uniform(0.08, 0.12)
    frequencies, _ = undamped_modes(masses, stiffnesses)
    stiffnesses *= (2 * np.pi / period / frequencies[0]) ** 2
    damping_ratio = random.uniform(0.01, 0.05)
    return {"masses": masses, "stiffnesses": stiffnesses, "damping_ratio": damping_ratio}
