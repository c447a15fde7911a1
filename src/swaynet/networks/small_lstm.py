"""`nn.LSTM` from rest, through a compiled kernel where that is faster."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from swaynet.networks import lstm_kernel
from swaynet.networks.lanes import LANES

LARGEST_KERNEL_SIZE = 16


class SmallLSTM(nn.Module):
    """A stacked LSTM that maps (batch, features, steps) to (batch, hidden_size, steps).

    Its parameters are those of `self.lstm`, an ordinary `nn.LSTM`. That module also does the work
    on a GPU, in other precisions than float32, and above `LARGEST_KERNEL_SIZE` hidden units.
    """

    def __init__(self, features: int, hidden_size: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, hidden_size, layers, batch_first=True)

    def uses_kernel(self, inputs: Tensor) -> bool:
        tensors = (inputs, self.lstm.get_parameter("weight_ih_l0"))
        return (
            self.lstm.hidden_size <= LARGEST_KERNEL_SIZE
            and inputs.shape[1] == self.lstm.input_size
            and all(each.is_cpu and each.dtype == torch.float32 for each in tensors)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.uses_kernel(inputs):
            return self.lstm(inputs.mT)[0].mT
        weights = nn.utils.parameters_to_vector(self.lstm.parameters())
        return _KernelLSTM.apply(
            inputs, weights, self.lstm.hidden_size, self.lstm.num_layers, torch.is_grad_enabled()
        )


class _KernelLSTM(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weights: Tensor, size: int, layers: int, keep_gates: bool
    ) -> Tensor:
        batch, features, steps = inputs.shape
        blocks = -(-batch // LANES)
        states = (blocks, layers, steps + 1, size, LANES)
        gates = (blocks, layers, steps if keep_gates else 1, 4 * size, LANES)
        shapes = ((blocks, steps, features, LANES), states, states, gates)
        # The allocator keeps one large piece between calls. It hands several back to the system.
        sizes = [math.prod(shape) for shape in shapes]
        pieces = inputs.new_empty(sum(sizes)).split(sizes)
        work = [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]
        outputs = inputs.new_empty(batch, size, steps)
        _run(lstm_kernel.forward_block, lstm_kernel.forward_blocks, weights, work, inputs, outputs)
        context.save_for_backward(weights, *work)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        weights, *work = context.saved_tensors
        blocks, steps, features, _ = work[0].shape
        wanted = context.needs_input_grad[0]
        d_weights = weights.new_empty(blocks, len(weights))
        d_inputs = weights.new_empty(len(d_outputs) if wanted else 0, features, steps)
        kernels = lstm_kernel.backward_block, lstm_kernel.backward_blocks
        _run(*kernels, weights, work, d_outputs, d_weights, d_inputs)
        return d_inputs if wanted else None, d_weights.sum(0), None, None, None


def _run(
    one_block: Callable[..., None],
    all_blocks: Callable[..., None],
    weights: Tensor,
    work: list[Tensor],
    *others: Tensor,
) -> None:
    """Run a kernel over every block, on as many threads as torch uses."""
    units = tuple(range(work[1].shape[3]))
    arguments = (units, _array(weights), tuple(map(_array, work)), *map(_array, others))
    blocks, torch_threads = len(work[0]), torch.get_num_threads()
    threads = min(blocks, torch_threads, numba.config.NUMBA_NUM_THREADS)
    if threads <= 1:
        for block in range(blocks):
            one_block(block, *arguments)
        return
    numba_threads = numba.get_num_threads()
    if torch.get_num_threads() != torch_threads:  # numba's start resets OpenMP, which torch shares
        torch.set_num_threads(torch_threads)
    numba.set_num_threads(threads)
    try:
        all_blocks(*arguments)
    finally:
        numba.set_num_threads(numba_threads)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
