"""What looks wrong in a user's training events, said by file and channel."""

import numpy as np

from swaynet.inference.scaling import columns, peaks
from swaynet.learning.data import EventData

_ODD = 8.0  # below the 9.81 between g and m/s², above what earthquakes' spectra explain
_LISTED = 5


def irregularities(data: EventData) -> list[str]:
    """Channels that were left out, and those far out of their usual proportion in one event."""
    if data.sets.train[0].structure is not None:
        return []
    found = []
    if data.untrained:
        found.append(f"left out, as no training event has them moving: {', '.join(data.untrained)}")
    channels = list(dict.fromkeys(data.layout.inputs + data.layout.outputs))
    events = [*data.sets.train, *data.sets.val, *data.sets.test]
    level = np.ma.log([peaks(columns(event, channels)) for event in events])
    level -= np.ma.median(level, axis=0)
    odd = np.ma.exp(level - np.ma.median(level, axis=1, keepdims=True)).filled(1.0)
    cases = [
        f"'{channels[c].name}' in {events[e].name} ({odd[e, c]:.2g} times)"
        for e, c in np.argwhere((odd > _ODD) | (odd < 1 / _ODD))
    ]
    if cases:
        more = f" and {len(cases) - _LISTED} more" if len(cases) > _LISTED else ""
        listed = ", ".join(cases[:_LISTED]) + more
        found.append(f"far out of its usual proportion to the others; check the unit: {listed}")
    return found
