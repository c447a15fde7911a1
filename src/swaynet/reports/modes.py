"""The table of modes that a model identified."""

from collections.abc import Sequence
from typing import Any

from swaynet.reports.page import MAX_ROWS, Page, number, percent


def add_modes(page: Page, modes: Sequence[dict[str, Any]], source: str) -> None:
    """`modes` have a frequency [Hz], a damping ratio and a channel; `source` is their file."""
    if not modes:
        return
    page.section("Identified modes")
    page.aside(
        "Fitted to the training events. Weakly excited modes, and damping in general, are less "
        "certain than first frequencies."
    )
    rows = [
        {
            "Channel": mode.get("channel"),
            "Frequency [Hz]": number(mode["frequency"], 4),
            "Period [s]": number(1 / mode["frequency"] if mode["frequency"] else None, 4),
            "Damping": percent(mode["damping_ratio"]),
        }
        for mode in modes[:MAX_ROWS]
    ]
    page.table(rows, len(modes), source, open_rows=16)
