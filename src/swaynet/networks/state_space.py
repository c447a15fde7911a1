"""A response network of damped modes, hysteretic elements and a small network of forces."""

import math

import torch
from torch import Tensor, nn
from tqdm import tqdm

from swaynet.errors import InputError
from swaynet.networks.protocol import Examples, FittedShapes, Layout, Mode
from swaynet.networks.settings import require_counts
from swaynet.networks.state.adjoint import signals_of
from swaynet.networks.state.gauss_newton import Fit
from swaynet.networks.state.histories import Histories, rows_for, spread
from swaynet.networks.state.identification import identify
from swaynet.networks.state.physics_misfit import PhysicsMisfit
from swaynet.networks.state.search import LINEAR_STEPS, Search
from swaynet.networks.state.system import System

_ORDERS = {"displacement": 0, "velocity": 1, "acceleration": 2}
_LINEAR = 1e-5  # a validation error that leaves nothing for a nonlinear model
_MOST_PHYSICS_OUTPUTS = 60  # the equations couple all outputs, so more take too long


class StateSpace(FittedShapes):
    """Causal, at rest until it is shaken, and bounded for any bounded input.

    `initialise` fits it, and chooses its sizes on the validation events.

    Args:
        modes: The most modes.
        elements: The most hysteretic elements.
        hidden: The hidden units of the network of forces. With no elements either, it is linear.
        attempts: The most searches for a nonlinear model, each from other random elements.
    """

    dtype = torch.float64
    readout: nn.Parameter

    def __init__(
        self,
        layout: Layout,
        modes: int = 24,
        elements: int = 24,
        hidden: int = 4,
        attempts: int = 3,
    ) -> None:
        super().__init__()
        require_counts(modes=modes, attempts=attempts)
        for name, count in {"elements": elements, "hidden": hidden}.items():
            if count != 0:
                require_counts(**{name: count})
        self.layout, self.attempts = layout, attempts
        self.most_modes, self.most_elements, self.hidden = modes, elements, hidden
        self._differences = [2 - _ORDERS.get(channel.quantity, 2) for channel in layout.inputs]
        one = torch.ones(1, dtype=self.dtype)
        gain = one.new_ones(1, 2, len(layout.inputs))
        system = System.linear((2 * math.pi * layout.dt * one).log(), (0.05 * one).log(), gain)
        columns = 2 + len(layout.inputs) + sum(self._differences)
        self._adopt(Fit(system, 0.1 * torch.randn(len(layout.outputs), columns, dtype=self.dtype)))

    @property
    def system(self) -> System:
        return System(*(getattr(self, name) for name in System._fields))

    def forward(self, inputs: Tensor, time: Tensor | None = None) -> Tensor:
        """(events, steps, inputs) to (events, steps, outputs). `time` is not used."""
        columns = self._columns(inputs)
        signals = signals_of(self.system.weights(), columns[..., : inputs.shape[-1]])
        return torch.cat([signals, columns], -1) @ self.readout.T

    def modes(self) -> list[Mode]:
        """The modes under weak shaking, slowest first."""
        system = self.system
        frequencies = system.angle / (2 * math.pi * self.layout.dt)
        pairs = zip(frequencies.tolist(), system.damping_ratio.tolist(), strict=True)
        return [Mode(*pair) for pair in sorted(pairs)]

    @torch.no_grad()
    def initialise(self, train: Examples, val: Examples) -> None:
        """Identify the modes, and then a nonlinear model if one validates better."""
        inputs = len(self.layout.inputs)
        if train.targets is None or val.targets is None:
            fit, _ = identify(self._physics(train), self._physics(val), inputs, self.most_modes)
            self._adopt(fit)
            return
        fitted = Histories([self._columns(event) for event in train.inputs], train.targets)
        held_out = Histories([self._columns(event) for event in val.inputs], val.targets)
        fit, error = identify(
            fitted.misfit(LINEAR_STEPS), held_out.misfit(LINEAR_STEPS), inputs, self.most_modes
        )
        self._adopt(fit)
        if error > _LINEAR and (self.most_elements or self.hidden):
            sizes = self.most_modes, self.most_elements, self.hidden
            search = Search(fitted, held_out, *self._gauges(train.output_scale), *sizes)
            stages = search.improve(fit, self.attempts)
            with tqdm(stages, "Nonlinear search", unit=" stages", disable=None) as progress:
                for fit, error in progress:
                    progress.set_postfix(validation_error=error)
                    self._adopt(fit)

    def _adopt(self, fit: Fit) -> None:
        for name, value in {**fit.system._asdict(), "readout": fit.readout}.items():
            setattr(self, name, nn.Parameter(value.clone(memory_format=torch.contiguous_format)))

    def _columns(self, inputs: Tensor) -> Tensor:
        """What drives the modes, then what only the read-out sees, along the last axis.

        A structure deforms with its ground's acceleration. So a displacement or a velocity drives
        the modes by its backward differences, and goes to the read-out as it is.
        """
        driving, others = [], []
        for column, count in zip(inputs.unbind(-1), self._differences, strict=True):
            for _ in range(count):
                others.append(column)
                column = column.diff(prepend=column[..., :1])
            driving.append(column)
        return torch.stack(driving + others, -1)

    def _gauges(self, output_scale: Tensor) -> tuple[Tensor, int]:
        """The outputs that are most like displacements, as rows that take them to SI, and how
        often they are differentiated from one."""
        orders = torch.tensor([_ORDERS.get(each.quantity, 3) for each in self.layout.outputs])
        least = int(orders.min())
        return output_scale.to(self.dtype).diag()[orders == least], least % 3

    def _physics(self, examples: Examples) -> PhysicsMisfit:
        outputs = len(self.layout.outputs)
        if examples.residual is None:
            raise InputError("state_space needs responses or a physics loss to be fitted to")
        if outputs > _MOST_PHYSICS_OUTPUTS:
            raise InputError(
                f"state_space fits at most {_MOST_PHYSICS_OUTPUTS // 3} stories on physics alone, "
                f"not {outputs // 3}; set model.loss.data=1"
            )
        chosen = spread([len(event) for event in examples.inputs], LINEAR_STEPS)
        inputs = [examples.inputs[index] for index in chosen]
        return PhysicsMisfit(inputs, examples.residual, outputs, rows_for(outputs))
