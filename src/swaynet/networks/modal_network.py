"""Recovery by learned modes that unobserved, shared inputs drive. See docs/modal-network.md."""

import numpy as np
import torch
from torch import Tensor, nn

from swaynet.networks.modal.estimator import modal_estimate
from swaynet.networks.modal.evidence import Disturbance, Evidence
from swaynet.networks.modal.identification import identify
from swaynet.networks.modal.response import ModalResponse
from swaynet.networks.protocol import Examples, FittedShapes, Layout, Mode


class ModalNetwork(FittedShapes):
    dtype = torch.float64

    def __init__(self, layout: Layout, modes: int = 10, inputs: int = 3) -> None:
        super().__init__()
        self.layout, self.most_modes, self.most_inputs = layout, modes, inputs
        channels = len(layout.inputs)
        self.log_frequency = nn.Parameter(torch.full((channels, 1), -4.0, dtype=self.dtype))
        self.log_damping = nn.Parameter(torch.full((channels, 1), -3.0, dtype=self.dtype))
        self.residues = nn.Parameter(torch.ones(channels, 3, 1, dtype=self.dtype))
        self.register_buffer("active", torch.ones(channels, 1, dtype=torch.bool))
        self.register_buffer("order", torch.zeros(channels, dtype=torch.long))
        self.register_buffer("typical", torch.tensor(1))
        self.register_buffer("sensor", torch.zeros(2, channels, dtype=self.dtype))
        self.register_buffer("unshared", torch.zeros(2, channels, dtype=self.dtype))

    def initialise(self, train: Examples, val: Examples) -> None:
        typical = int(np.median([len(event) for event in train.inputs]))
        both = [
            Evidence(part.inputs, torch.stack([~e.isnan().any(0) for e in part.inputs]), typical)
            for part in (train, val)
        ]
        found = identify(*both, self.order, 1, self.most_modes)
        self.log_frequency.data = found.response.frequency.log()
        self.log_damping.data = found.response.damping.log()
        self.residues.data, self.active = found.response.residues, found.response.active
        self.sensor, self.unshared = found.disturbance.sensor, found.disturbance.unshared
        self.typical = torch.tensor(typical)

    def response(self) -> ModalResponse:
        poles = self.log_frequency.exp(), self.log_damping.exp()
        return ModalResponse(*poles, self.active, self.residues, self.order)

    def forward(self, signals: Tensor, lost: Tensor) -> Tensor:
        result = signals.clone()
        disturbance = Disturbance(self.sensor, self.unshared)
        for index, (event, gone) in enumerate(zip(signals, lost, strict=True)):
            moving = event[:, ~gone].any(dim=1).nonzero()
            result[index, :, gone] = 0
            if len(moving) and gone.any():
                steps = int(moving[-1]) + 1
                result[index, :steps, gone] = modal_estimate(
                    self.response(), disturbance, int(self.typical), event[:steps], gone
                )
        return result

    def modes(self) -> list[Mode]:
        frequency, damping = (part.detach() for part in self.response().sampled_modes())
        return [
            Mode(float(frequency[c, 0]) / self.layout.dt, float(damping[c, 0]), channel.name)
            for c, channel in enumerate(self.layout.inputs)
        ]
