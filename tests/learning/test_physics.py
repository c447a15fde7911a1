import numpy as np
import pytest
import torch
from scipy.signal import lsim

import swaynet
from swaynet.learning.physics import Physics


def scaled(building, motion):
    data = swaynet.ResponseData(swaynet.from_one_record(building, [motion]))
    event = data.sets.train[0]
    return data, torch.tensor(data.inputs(event))[None], torch.tensor(data.targets(event))[None]


@pytest.mark.parametrize(("exact_kinematics", "equations"), [(False, 3), (True, 1)])
def test_scipys_solution_has_no_residual(shake, exact_kinematics, equations):
    motion = swaynet.GroundMotion(shake(0).acceleration + 0.5, 0.02)
    data, ground, _ = scaled(swaynet.ShearBuilding([2.0], [50.0], dashpots=[1.0]), motion)
    dynamics = [[0, 1], [-25, -0.5]]
    system = (dynamics, [[0], [-1]], [[1, 0], *dynamics], [[0], [0], [-1]])
    _, response, _ = lsim(system, motion.acceleration, 0.02 * np.arange(1000))
    outputs = torch.tensor(response / data.scaling.outputs)[None]
    physics = Physics(data.sets.train[0].structure, data.layout, data.scaling, exact_kinematics)
    assert physics.residual(ground, outputs).shape == (1, 999, equations)
    assert physics.residual(ground, outputs).abs().max() < 1e-9
    assert physics.initial(ground, outputs).abs().max() < 1e-12
    assert physics.residual(ground, 0.9 * outputs).abs().max() > 0.01
    assert physics.initial(ground, 0 * outputs).abs().max() > 0.01


def test_a_yielding_building_has_the_kinematic_terms_alone(shake):
    building = swaynet.ShearBuilding([1e3], [4e4], damping_ratio=0.05, yielding="bouc_wen")
    data, ground, outputs = scaled(building, shake(0, scale=3))
    physics = Physics(building, data.layout, data.scaling, exact_kinematics=False)
    residual = physics.residual(ground, outputs)
    assert residual.shape[2] == 2
    assert residual.square().mean().sqrt() < 0.01
    torch.testing.assert_close(physics.residual(0 * ground, outputs), residual)
