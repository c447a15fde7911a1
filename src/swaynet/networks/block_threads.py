"""Compiled kernels that work block by block, run on as many threads as torch uses."""

from collections.abc import Callable
from typing import Any

import numba
import torch
from torch import Tensor


def compiled_for(*tensors: Tensor) -> bool:
    """Whether the kernels can take these tensors: float32, on the CPU."""
    return all(each.is_cpu and each.dtype == torch.float32 for each in tensors)


def run_blocks(
    one_block: Callable[..., None], all_blocks: Callable[..., None], blocks: int, *arguments: Any
) -> None:
    """Call `one_block(block, *arguments)` for each block, or the threaded `all_blocks(blocks, …)`.

    Tensors, also those in a tuple, are passed as arrays. Those written to must be contiguous.
    """
    arguments, torch_threads = _as_arrays(arguments), torch.get_num_threads()
    threads = min(blocks, torch_threads, vars(numba.config)["NUMBA_NUM_THREADS"])
    if threads <= 1:
        for block in range(blocks):
            one_block(block, *arguments)
        return
    numba_threads = numba.get_num_threads()
    if torch.get_num_threads() != torch_threads:  # numba's start resets OpenMP, which torch shares
        torch.set_num_threads(torch_threads)
    numba.set_num_threads(threads)
    try:
        all_blocks(blocks, *arguments)
    finally:
        numba.set_num_threads(numba_threads)


def _as_arrays(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_arrays, value))
    return value.detach().contiguous().numpy() if isinstance(value, Tensor) else value
