"""Identify the modes of every channel from outputs alone, by maximum likelihood.

Each channel starts with one mode at its spectral peak. Rounds of Gauss-Newton steps alternate with
adding the mode that the residual asks for most, until the validation events stop gaining.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from swaynet.networks.modal.evidence import Disturbance, Evidence
from swaynet.networks.modal.posterior import Posterior, conjugate_gradients, power, regular_inverse
from swaynet.networks.modal.response import ModalResponse, combined, side_by_side, warped
from swaynet.networks.modes import frequency_response

SIGNIFICANT = 20.0
"""The gain in log-likelihood that a mode must bring, per input."""
TRIAL_DAMPING = (0.015, 0.05, 0.3)
STEPS_PER_ROUND = 6
EXACT = 1e-4
FIRST_FLOOR, FLOOR_STEP = -6.0, 1.5
"""The fit first assumes 5% of sensor noise (e⁻⁶ in variance), and less in each round. The modes that
carry the motion are then found before the faint ones, however clean the records are."""


@dataclass(frozen=True)
class Identified:
    """A fitted model, its cost on the validation events, and each mode's gain in log-likelihood."""

    response: ModalResponse
    disturbance: Disturbance
    cost: float
    support: Tensor


def identify(train: Evidence, val: Evidence, order: Tensor, inputs: int, modes: int) -> Identified:
    """The model with `inputs` shared inputs and up to `modes` modes a channel that validates best."""
    fit = _Fit(train, _first_modes(train, order, inputs))
    best, least, stale = fit.state(), math.inf, 0
    for _ in range(modes + 3):
        fit.refine(STEPS_PER_ROUND, flat=True)
        cost = fit.validate(val)
        if DEBUG:
            print(
                inputs,
                "%.5f" % cost,
                round(train.cost(fit.posterior())),
                fit.response.active.sum(1).tolist()[:12],
                "%.0e" % fit.caution,
                fit.failures,
                fit.disturbance.sensor[0, :4].numpy(),
                fit.disturbance.unshared[0, :4].numpy(),
            )
        stale = 0 if cost < 0.99 * least else stale + 1
        if cost < 1.002 * least:
            best, least = fit.state(), min(cost, least)
        if stale == 2 or cost < EXACT:
            break
        fit.prune()
        fit.grow(modes)
    fit.response, fit.disturbance = best
    fit.train.settle(*best)
    for _ in range(2):
        fit.refine(2, flat=True)
        fit.prune()
    fit.floor = -math.inf
    fit.refine(STEPS_PER_ROUND, flat=False)
    return Identified(*fit.state(), fit.validate(val), fit.support()[0])


DEBUG = False


def _first_modes(train: Evidence, order: Tensor, inputs: int) -> ModalResponse:
    """One mode per channel, where its spectrum stands highest above those of the other channels."""
    present = train.present.to(train.at.dtype)
    share = (power(train.recorded) / train.energy * present).sum(dim=1) + 1e-12
    typical = share.log().mean(dim=1, keepdim=True).exp()
    peak = (train.at[:, None] * share * (share / typical).sqrt()).argmax(dim=0)
    frequency = warped(train.at[peak])[:, None]
    residues = frequency.new_zeros(len(order), 3, inputs)
    residues[:, 0] = 1.0
    if inputs > 1:
        residues[:, 0] = torch.randn(len(order), inputs, generator=torch.Generator().manual_seed(0))
    response = ModalResponse(
        frequency, torch.full_like(frequency, 0.05), frequency > 0, residues, order
    )
    gain = (power(response.transfer(train.at)).sum(dim=-1) * train.width[:, None]).sum(dim=0)
    return replace(response, residues=residues / gain.sqrt()[:, None, None])


class _Fit:
    """The state of one fit: the model, and how cautious the next step is."""

    def __init__(self, train: Evidence, response: ModalResponse) -> None:
        self.train, self.response, self.caution = train, response, 1e-3
        self.floor = FIRST_FLOOR
        self.failures = 0
        level = train.bands.new_zeros(train.bands.shape[1], len(response.order))
        self.disturbance = Disturbance(level - 6, level - 1)
        train.start(response.transfer(train.at))

    def posterior(self) -> Posterior:
        return self.train.posterior(self.response.transfer(self.train.at), self.disturbance)

    def state(self) -> tuple[ModalResponse, Disturbance]:
        return self.response, self.disturbance

    def validate(self, val: Evidence) -> float:
        val.settle(*self.state())
        return val.error(val.posterior(self.response.transfer(val.at), self.disturbance))

    def refine(self, steps: int, flat: bool) -> None:
        """Improve every parameter. If `flat`, the disturbance stays the same in every band."""
        train = self.train
        for step in range(steps):
            basis = self.response.basis(train.at)
            transfer = self.response.transfer(train.at, basis)
            if step % 2 == 1:
                train.ring_down(basis, train.posterior(transfer, self.disturbance), 15)
            adapted = train.adapt(transfer, self.disturbance, flat)
            self.floor -= FLOOR_STEP / STEPS_PER_ROUND
            least = (
                (adapted.unshared - 4).clamp(max=FIRST_FLOOR).clamp(min=self.floor)
                if flat
                else adapted.sensor
            )
            self.disturbance = replace(adapted, sensor=adapted.sensor.maximum(least))
            drift = (train.noise_level * train.present).sum(0) / train.present.sum(0).clamp(min=1)
            train.noise_level = train.noise_level - drift
            self.curvature = self._descend(basis, train.posterior(transfer, self.disturbance))

    def prune(self) -> None:
        """Drop each channel's weakest mode if it is insignificant; the others take over its part."""
        response = self.response
        support, remedies = self.support()
        least, weakest = torch.where(response.active, support, math.inf).min(dim=1)
        drop = least < SIGNIFICANT * response.residues.shape[-1] / 2
        step = remedies[torch.arange(len(drop)), weakest] * drop[:, None]
        dropped = drop[:, None] & (torch.arange(support.shape[1]) == weakest[:, None])
        poles = 2 * support.shape[1]
        moved = response.stepped(step[:, :poles], step[:, poles:].view_as(response.residues))
        self.response = moved.keeping(response.active & ~dropped)

    def grow(self, most: int) -> None:
        """Give each channel the mode whose score test is best, if that is significant."""
        at = self.train.at
        slope, pooled, moments = self._local_model(self.posterior())
        curvature = pooled.sharpness[:, 0, :, None] * moments.diagonal(dim1=1, dim2=2).real[:, None]
        derivative = self.response.derivative(at).permute(2, 0, 1)
        slope, curvature = slope * derivative.conj(), curvature * power(derivative)
        centres = warped(at[2:-1:2])
        frequency = centres.repeat(len(TRIAL_DAMPING))
        damping = at.new_tensor(TRIAL_DAMPING).repeat_interleave(len(centres))
        mode = frequency_response(frequency, damping, warped(at))
        gain = torch.zeros(len(frequency), len(self.response.order), dtype=at.dtype)
        for shape in (mode, mode * (1j * warped(at) / frequency[:, None])):
            pull = torch.tensordot(shape.conj(), slope, dims=1).real
            gain += (pull**2 / (torch.tensordot(power(shape), curvature, dims=1) + 1e-200)).sum(-1)
        best, choice = gain.max(dim=0)
        wanted = (best > SIGNIFICANT * slope.shape[-1]) & (self.response.active.sum(dim=1) < most)
        self.response = self.response.with_modes(frequency[choice], damping[choice], wanted)

    def _local_model(self, posterior: Posterior) -> tuple[Tensor, Posterior, Tensor]:
        """The cost near H: it changes by Σ_f −2 Re tr(δHᴴ slope) + tr(δHᴴ S⁻¹ δH moments).

        The slope is exact. The curvature pools the events into one, whose posterior gives S⁻¹.
        """
        train, transfer = self.train, posterior.transfer
        mean = posterior.mean(train.spectra)
        count = train.count[..., None]
        weight = count * posterior.weight
        spread = combined(weight.mT, posterior.covariance.flatten(-2))
        spread = spread.unflatten(-1, posterior.covariance.shape[-2:])
        slope = (count * posterior.surprise(train.spectra, mean)).mT @ mean.conj()
        slope = slope - (transfer[..., None] * spread).sum(dim=-2)
        size = posterior.prior.mean(dim=-1, keepdim=True)
        second = mean[..., None] * mean[..., None, :].conj() + posterior.covariance
        moments = ((count / size)[..., None] * second).sum(dim=1)
        strength = second.diagonal(dim1=-2, dim2=-1).real.sum(dim=-1, keepdim=True)
        total = (count * strength / size).sum(dim=1, keepdim=True) + 1e-100
        pooled_weight = (weight * strength).sum(dim=1, keepdim=True) / total
        pooled_prior = (posterior.prior / size).mean(dim=1, keepdim=True)
        return slope, Posterior(transfer, pooled_prior, pooled_weight), moments

    def _descend(self, basis: Tensor, posterior: Posterior) -> Tensor:
        """One Levenberg-Marquardt step on poles and residues. Returns each channel's curvature."""
        response, at = self.response, self.train.at
        slope, pooled, moments = self._local_model(posterior)
        channels, terms, inputs = response.residues.shape
        unit = torch.eye(inputs, dtype=at.dtype)
        by_residue = (basis * response.derivative(at))[:, :, None, None] * unit[..., None]
        jacobian = torch.cat([response.pole_slopes(at, basis), by_residue.flatten(1, 2)], dim=1)
        rows = side_by_side(jacobian.flatten(2))

        def projected(field: Tensor) -> Tensor:
            return (side_by_side(field.permute(1, 2, 0).flatten(1))[:, None] @ rows.mT)[:, 0]

        weighted = sum(
            jacobian[:, :, r, None] * (moments[:, r].T * pooled.sharpness.permute(2, 1, 0))[:, None]
            for r in range(inputs)
        )
        blocks = side_by_side(weighted.flatten(2)) @ rows.mT
        reach = torch.cat(
            [response.damping.clamp(0.02, 0.2), torch.full_like(response.damping, 0.7)], 1
        )
        stiffness = torch.cat([reach**-2, at.new_zeros(channels, terms * inputs)], dim=1)
        right, before = projected(slope), self.train.cost(posterior)
        for _ in range(5):
            ridge = stiffness + self.caution * blocks.diagonal(dim1=1, dim2=2)

            def apply(x: Tensor, ridge: Tensor = ridge) -> Tensor:
                change = torch.view_as_complex((x[0, :, None] @ rows).view(channels, inputs, -1, 2))
                field = pooled.surprise(change.permute(2, 1, 0)).mT @ moments
                return projected(field) + ridge * x

            damped = (blocks + torch.diag_embed(ridge))[None]
            step = conjugate_gradients(apply, damped, right[None], 40)[0]
            step = step / (step[:, : terms - 1] / reach).abs().amax(1, keepdim=True).clamp(min=1)
            trial = response.stepped(
                step[:, : terms - 1], step[:, terms - 1 :].view(-1, terms, inputs)
            )
            moved = Posterior(trial.transfer(at), posterior.prior, posterior.weight)
            if self.train.cost(moved) < before:
                self.response, self.caution = trial, max(self.caution / 10, 1e-8)
                break
            self.failures += 1
            self.caution = min(self.caution * 30, 10.0)
        return blocks + torch.diag_embed(stiffness)

    def support(self) -> tuple[Tensor, Tensor]:
        """How much the cost would rise without each mode (its Wald statistic), (channels, modes),
        and the step of all parameters that would best make up for it.
        """
        _, terms, inputs = self.response.residues.shape
        modes = terms // 2
        covariance = regular_inverse(self.curvature)
        own = torch.arange(2 * modes * inputs).view(2, modes, inputs).transpose(0, 1).flatten(1)
        values = self.response.residues.flatten(1)[:, own, None]
        own = own + 2 * modes
        solved = regular_inverse(covariance[:, own[..., None], own[:, None]]) @ values
        support = (values * solved).sum(dim=(2, 3)) * self.response.active
        return support, -(solved.mT @ covariance[:, own])[:, :, 0]
