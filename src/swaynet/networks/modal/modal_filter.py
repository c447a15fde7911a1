"""The fitted modal model, and how it estimates the lost channels of one event."""

import math

import torch
from torch import Tensor, nn

from swaynet.networks.modal.evidence import Disturbance, Evidence, band_weights
from swaynet.networks.modal.identification import identify
from swaynet.networks.modal.posterior import power
from swaynet.networks.modal.response import ModalResponse, combined
from swaynet.networks.protocol import FittedShapes
from swaynet.scoring.wiener import fast_size

LONGEST_RING_DOWN = 2**15
"""Steps of padding, at most."""
NEGLIGIBLE = 1e-8
"""The share of an estimate's energy that may be left out at high frequencies."""
CHUNK = 2**16
"""Modes times frequencies that are evaluated at once, so that they stay in the cache."""


class ModalFilter(FittedShapes):
    """`order` (channels,) is how often each channel is differentiated, as in `ModalResponse`."""

    active: Tensor
    evident: Tensor
    order: Tensor
    typical_steps: Tensor
    sensor: Tensor
    unshared: Tensor

    def __init__(self, order: Tensor) -> None:
        super().__init__()
        ones = torch.ones(len(order), 1, dtype=torch.float64)
        self.log_frequency = nn.Parameter(-4 * ones)
        self.log_damping = nn.Parameter(-3 * ones)
        self.residues = nn.Parameter(ones[:, None].repeat(1, 3, 1))
        self.register_buffer("active", ones > 0)
        self.register_buffer("evident", ones < 0)
        self.register_buffer("order", order)
        self.register_buffer("typical_steps", torch.tensor(1))
        self.register_buffer("sensor", ones.T.repeat(2, 1))
        self.register_buffer("unshared", ones.T.repeat(2, 1))

    def fit(self, train: Evidence, val: Evidence, inputs: int, modes: int, rival: float) -> None:
        """See `identify`."""
        response, disturbance = identify(train, val, self.order, inputs, modes, rival)
        self.log_frequency.data = response.frequency.log()
        self.log_damping.data = response.damping.log()
        self.residues.data = response.residues * train.present.any(dim=0)[:, None, None]
        self.active, self.evident = response.active, _evident(response, train)
        self.sensor, self.unshared = disturbance.sensor, disturbance.unshared
        self.typical_steps = torch.tensor(train.typical_steps)

    def response(self) -> ModalResponse:
        poles = self.log_frequency.exp(), self.log_damping.exp()
        return ModalResponse(*poles, self.active, self.residues, self.order)

    def evident_modes(self, channel: int) -> list[tuple[float, float]]:
        """Frequency [cycles per step] and damping ratio of the modes that the records show."""
        frequency, damping = (
            part[channel, self.evident[channel]].tolist()
            for part in self.response().sampled_modes()
        )
        return sorted(zip(frequency, damping, strict=True))

    def sway_frequency(self, train: Evidence) -> Tensor:
        """The frequency [cycles per step] of each channel's main resonance, (channels,)."""
        response = self.response()
        frequency, damping = response.sampled_modes()
        share = (power(train.recorded) / train.energy + 1e-30).log().mean(dim=1).exp()
        inside = (train.at / frequency[..., None]).log().abs() < 0.15
        held = (inside * (share.T * train.width)[:, None]).sum(dim=-1)
        strength = held * response.active / (1 + (damping / 0.2) ** 4) * frequency
        return frequency.gather(1, strength.argmax(dim=1, keepdim=True))[:, 0]

    def forward(self, signals: Tensor, lost: Tensor) -> Tensor:
        """The `lost` channels of `signals` (steps, channels), as (steps, lost channels)."""
        response, typical = self.response(), int(self.typical_steps)
        seen, wanted = response.of_channels(~lost), response.of_channels(lost)
        disturbance = Disturbance(self.sensor[:, ~lost], self.unshared[:, ~lost])
        signals, steps = signals[:, ~lost], len(signals)
        with torch.no_grad():
            evidence = Evidence([signals], signals.any(dim=0, keepdim=True), typical)
            decay = evidence.settle(seen, disturbance).transpose(0, 1)
            highest = _bandwidth(evidence, seen, wanted, disturbance)
        size = fast_size(steps + _ring_down_steps(response))
        at = torch.fft.rfftfreq(size, dtype=signals.dtype, device=signals.device)
        at = at[at <= highest]
        recorded = torch.fft.rfft(signals, size, dim=0)[: len(at)]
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


def _bandwidth(
    evidence: Evidence, seen: ModalResponse, wanted: ModalResponse, disturbance: Disturbance
) -> float:
    """The frequency [cycles per step] above which every estimate has next to no energy."""
    inputs = evidence.posterior(seen.transfer(evidence.at), disturbance).mean(evidence.spectra)
    energy = power((wanted.transfer(evidence.at) * inputs).sum(dim=-1)) * evidence.width[:, None]
    above = energy.flip(0).cumsum(dim=0).flip(0)
    needed = int((above > NEGLIGIBLE * above[0]).any(dim=1).sum())
    return float(evidence.at[needed]) if needed < len(above) else 0.5


def _ring_down_steps(response: ModalResponse) -> int:
    """How long the slowest mode takes to fall to a thousandth, so that it does not wrap around."""
    rates = (2 * math.pi * response.frequency * response.damping).detach()
    slowest = torch.where(response.active, rates, 1).min()
    return int((7 / slowest).clamp(256, LONGEST_RING_DOWN))


def _evident(response: ModalResponse, train: Evidence) -> Tensor:
    """Which modes are resonances of the structure, (channels, modes).

    Outputs alone fix H only up to a factor common to all channels, and some poles merely bend a
    curve. So a mode counts if it is lightly damped, is the main term of H at its own frequency, and
    both H and the recorded spectrum peak there.
    """
    frequency, damping = response.sampled_modes()
    modes = frequency.shape[1]
    basis = response.basis(train.at)
    terms = response.residues[..., None] * basis[:, :, None]
    own = power(terms[:, :modes] + terms[:, modes:-1]).sum(dim=2)
    whole = power(terms.sum(dim=1)).sum(dim=1, keepdim=True)
    level = (power(train.recorded) / train.energy + 1e-30).log()
    level = (level * train.present).sum(dim=1) / train.present.sum(dim=0).clamp(min=1)
    width = torch.maximum(damping * frequency, train.width[0])[..., None]
    offset = ((train.at - frequency[..., None]) / width).abs()
    centre, sides = offset <= 1, (offset > 2) & (offset < 4)

    def mean(values: Tensor, where: Tensor) -> Tensor:
        return (values * where).sum(dim=-1) / where.sum(dim=-1)

    def peaks(logarithm: Tensor) -> Tensor:
        return mean(logarithm, centre) - mean(logarithm, sides) > 0.6

    light = (damping > 0.003) & (damping < 0.15)
    main = mean(own / whole, centre).log().abs() < 1
    return response.active & light & main & peaks(whole.log()) & peaks(level.T[:, None])
