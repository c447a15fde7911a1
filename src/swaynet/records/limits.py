"""How large a record may be. Each limit is far above real use."""

from swaynet.errors import InputError

MAX_SAMPLES = 5_000_000
"""Samples in one channel: seven hours at 200 Hz."""

MAX_CHANNELS = 10_000
"""Channels in one event."""

MAX_VALUES = 100_000_000
"""Samples times channels in one event: 800 MB in memory."""

MAX_FILE_BYTES = 1_000_000_000

MAX_UNPACKED_BYTES = 500_000_000
"""Everything in a zip, the zips inside it included."""

MAX_ZIP_DEPTH = 4


def check_size(samples: float, channels: int = 1) -> None:
    """Refuse a record beyond the limits, before memory is set aside for it."""
    for count, limit, what in [
        (samples, MAX_SAMPLES, "samples"),
        (channels, MAX_CHANNELS, "channels"),
        (samples * channels, MAX_VALUES, "values"),
    ]:
        if count > limit:
            raise InputError(f"{count:,.0f} {what} are more than the limit of {limit:,}")
