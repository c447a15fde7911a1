"""Estimate the lost channels of one event from a modal model."""

import math

import torch
from torch import Tensor

from swaynet.networks.modal.evidence import Disturbance, Evidence, band_weights
from swaynet.networks.modal.response import ModalResponse, combined
from swaynet.scoring.wiener import fast_size

LONGEST_RING_DOWN = 2**15
"""Steps of padding, at most."""
CHUNK = 2**18
"""Modal terms times frequencies that are evaluated at once: they then stay in the cache."""


def modal_estimate(
    response: ModalResponse, disturbance: Disturbance, typical: int, signals: Tensor, lost: Tensor
) -> Tensor:
    """The `lost` channels of `signals` (steps, channels), as (steps, lost channels).

    `typical` is the number of steps that the bands of `disturbance` were laid out for.
    """
    seen, wanted = response.of_channels(~lost), response.of_channels(lost)
    disturbance, signals = disturbance.of_channels(~lost), signals[:, ~lost]
    with torch.no_grad():
        evidence = Evidence([signals], torch.ones_like(signals[:1], dtype=torch.bool), typical)
        decay = evidence.settle(seen, disturbance).transpose(0, 1)
    steps = len(signals)
    size = fast_size(steps + _ring_down_steps(response))
    at = torch.fft.rfftfreq(size, dtype=signals.dtype, device=signals.device)
    recorded = torch.fft.rfft(signals, size, dim=0)
    chunk = max(CHUNK // seen.frequency.numel(), 64)
    pieces = []
    for part, spectra in zip(at.split(chunk), recorded.split(chunk), strict=True):
        basis = seen.basis(part)
        tail = combined(decay, basis)[:, 0] * torch.exp(-2j * math.pi * steps * part)
        transfer = seen.transfer(part, basis)
        posterior = evidence.posterior(transfer, disturbance, band_weights(part, typical))
        inputs = posterior.mean((spectra + tail.T)[:, None])
        pieces.append((wanted.transfer(part) * inputs).sum(dim=-1))
    return torch.fft.irfft(torch.cat(pieces), size, dim=0)[:steps]


def _ring_down_steps(response: ModalResponse) -> int:
    """How long the slowest mode takes to fall to a thousandth, so that it does not wrap around."""
    rates = (2 * math.pi * response.frequency * response.damping).detach()
    slowest = torch.where(response.active, rates, 1).min()
    return int((7 / slowest).clamp(256, LONGEST_RING_DOWN))
