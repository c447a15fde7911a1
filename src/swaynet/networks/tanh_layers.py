"""A tanh network that can carry time derivatives forward with its values."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from swaynet.networks.settings import require_counts


class TanhLayers(nn.Module):
    """`layers` tanh layers of `width` units, then a linear one, times the constant `output_gain`.

    The weights start orthogonal, so small signals pass through at their own size. With a large
    `output_gain` the signals stay small, where tanh is nearly straight and fits converge far.
    """

    def __init__(
        self, inputs: int, width: int, layers: int, outputs: int, output_gain: float
    ) -> None:
        super().__init__()
        require_counts(width=width, layers=layers)
        sizes = [inputs, *[width] * layers]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.head = nn.Linear(width, outputs)
        self.output_gain = output_gain
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, values: Tensor) -> Tensor:
        for layer in self.hidden:
            values = layer(values).tanh_()
        return self.head(values) * self.output_gain

    def with_derivatives(self, jet: Tensor) -> Tensor:
        """From an input and its first two derivatives, (3, steps, inputs), those of the output."""
        jet = jet.contiguous()
        for layer in self.hidden:
            jet = _TanhJet.apply(jet, layer.weight, layer.bias)
        outputs = jet @ self.head.weight.T
        outputs[0] += self.head.bias
        return outputs * self.output_gain


class _TanhJet(torch.autograd.Function):
    """y = tanh z for z = Wx + b, with y′ = s z′ and y″ = s z″ − 2 y y′ z′, where s = 1 − y².

    The backward pass is written out, since autograd's makes several times as many temporaries.
    """

    @staticmethod
    def forward(context: Any, jet: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        result = jet @ weight.T
        value, first, second = result
        value.add_(bias).tanh_()
        slope = torch.addcmul(value.new_ones(()), value, value, value=-1)
        rate = first.clone()
        first.mul_(slope)
        second.mul_(slope).addcmul_(value, first * rate, value=-2)
        context.save_for_backward(jet, weight, result, slope, rate)
        return result

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_result: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        jet, weight, (value, first, second), slope, rate = context.saved_tensors
        _, d_first, d_second = d_result
        d_sums = d_result * slope
        # ∂y′/∂z = −2 y y′,  ∂y″/∂z = −2 (y y″ + s y′ z′),  ∂y″/∂z′ = −4 y y′
        scratch = (d_first * first).addcmul_(d_second, second)
        d_sums[0].addcmul_(value, scratch, value=-2)
        torch.mul(d_sums[2], rate, out=scratch)
        d_sums[0].addcmul_(first, scratch, value=-2)
        d_sums[1].addcmul_(value, scratch, value=-4)
        d_weight = d_sums.flatten(0, 1).T @ jet.flatten(0, 1)
        return d_sums @ weight, d_weight, d_sums[0].sum(0)
