"""Checks of a network's settings, so that a bad one is refused by name before training."""

from swaynet.errors import InputError


def require_counts(**settings: object) -> None:
    """Each setting must be a whole number from 1 up."""
    for name, value in settings.items():
        if not isinstance(value, int) or isinstance(value, bool) or value < 1:
            raise InputError(f"the network's {name} must be a whole number from 1, not {value!r}")
