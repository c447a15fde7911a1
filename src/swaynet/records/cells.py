"""Keeping users' names as text in a spreadsheet, which would run `=name` as a formula."""

import re

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def as_text(name: str) -> str:
    """`name`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{name}" if _FORMULA.match(name) and not _NUMBER.fullmatch(name) else name


def from_text(cell: str) -> str:
    """The name that `as_text` made `cell` from."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
