"""Between a record's own time grid and a model's."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from swaynet.records.event import Array, Event
from swaynet.records.resampling import resample

Upsampling = Literal["sinc", "linear"]


def on_model_grid(
    event: Event, dt: float, upsample: Upsampling, function: Callable[[Array], Array]
) -> Array:
    """Apply `function` to the event's values at step `dt`, and sample that on the event's grid."""
    moved = resample(event, dt, upsample=upsample)
    if moved is event:
        return function(event.values)
    from scipy.interpolate import make_interp_spline  # slow to import

    result = function(moved.values)
    spline = make_interp_spline(moved.time, result, k=min(3, moved.steps - 1), check_finite=False)
    return spline(np.minimum(event.time, moved.time[-1]))


def regridding_error(event: Event, dt: float, upsample: Upsampling) -> float:
    """The relative L2 error that a trip to step `dt` and back leaves in the worst channel."""
    whole = replace(event, values=np.nan_to_num(event.values))
    change = on_model_grid(whole, dt, upsample, lambda values: values) - whole.values
    size = np.linalg.norm(whole.values, axis=0)
    return float(np.max(np.linalg.norm(change, axis=0) / np.where(size > 0, size, 1)))
