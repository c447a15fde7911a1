"""Where a table's parts are: its titles, header, delimiter and rows of data."""

import csv
import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import mode

from swaynet.errors import InputError
from swaynet.records.formats.timing import CLOCK, DATE
from swaynet.records.limits import check_size
from swaynet.records.units import find_unit

MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null"})
TIME_NAME = re.compile(
    r"(?:(?:elapsed|date|rel\w*)[ _]?)?(?:t|time|time ?stamp|seconds?|secs?|clock)"
    r"(?:[ _/,]+(?:in )?(?P<unit>[mun]?s|m?sec\w*))?",
    re.IGNORECASE,
)
SPREADSHEET_ERROR = re.compile(r"(?-i:#[^\sa-z]+[!?]|Err:\d+)")

_DELIMITERS = (";", "\t", "|", ",", " ")
_NUMBER = re.compile(r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eEdD][-+−]?\d+)?")
_QUANTITY_HEADING = re.compile(r"(?:\w+ )?(?:acc|vel|dis)\w*\.? *[\[(].*[\])]", re.IGNORECASE)
_BRACKETED = r"[\[(][^\])]*[\])]"
_BLANK = ' \t,;|"\xa0'
_RULE = _BLANK + "-=_#*"
_MOST_TITLES = 500
_MOST_CELLS = 16  # enough of a row to judge it by


@dataclass(frozen=True)
class Layout:
    """`lines` are the rows of data, and `rows` their row numbers in the file, from 1.

    `header` has a cell per column, or is None. A `delimiter` of " " is any run of white space.
    """

    titles: str
    header: list[str] | None
    delimiter: str
    width: int
    lines: list[str]
    rows: list[int]


def split_row(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def is_number(cell: str) -> bool:
    """Whether `cell` is a number, with either decimal mark, or a clock time."""
    return bool(_NUMBER.fullmatch(cell.strip()) or CLOCK.fullmatch(cell.strip()))


def find_layout(all_lines: list[str]) -> Layout:
    rows = [row for row, line in enumerate(all_lines, start=1) if line.strip(_BLANK)]
    lines = [all_lines[row - 1] for row in rows]
    while lines and lines[-1].startswith("# "):  # closing remarks
        del lines[-1], rows[-1]
    if not lines:
        raise InputError("the file is empty")
    half = len(lines) // 2
    sample = lines[half :: len(lines) // 10 + 1] + lines[-1:]
    delimiter = max(_DELIMITERS, key=lambda delimiter: _score(sample, delimiter))
    width = mode(len(split_row(line, delimiter)) for line in sample)
    check_size(len(lines) - 1, width - 1)
    start = _first_data(lines, delimiter, width, clocked=":" in sample[0])
    above = lines[:start]
    if delimiter == "," and width <= 2 and _is_one_column(above, lines[start:]):
        delimiter, width = ";", 1
    headings = _heading_rows(above, rows, delimiter, width)
    header = _header(headings, delimiter, width)
    if header and width > 1 and all(map(is_number, header[1:])) and not TIME_NAME.match(header[0]):
        # "Rate,100" is a title if time then starts at 0. Otherwise it may be the first sample.
        if not re.fullmatch(r"[0.,]+(?:[eE].*)?", split_row(lines[start], delimiter)[0].strip()):
            raise InputError(f"row {rows[start - 1]}: '{header[0][:40]}' is not a number")
        header = None
    if header is not None and not header[-1]:
        headed, cells = len(split_row(headings[-1], delimiter)), split_row(sample[0], delimiter)
        if any(map(is_number, cells[headed:])):
            raise InputError(
                f"its heading has {headed} cells but its rows have {len(cells)}; head every "
                "column, with one separator between cells and none within a number"
            )
    if header is not None and len(header) > width:
        width = len(header)
    return Layout("\n".join(above), header, delimiter, width, lines[start:], rows[start:])


def _score(sample: list[str], delimiter: str) -> float:
    """How many numbers `delimiter` sets free; words break ties."""
    cells = [cell for line in sample for cell in split_row(line, delimiter)[:_MOST_CELLS]]
    filled = [cell for cell in cells if cell.strip().lower() not in MISSING]
    return sum(1 if is_number(cell) else -0.01 for cell in filled)


def _first_data(lines: list[str], delimiter: str, width: int, clocked: bool) -> int:
    """The first row of data, even if a word or a spreadsheet's error has slipped into it.

    Dates and clock times are titles, unless the table is `clocked`.
    """
    forms = [CLOCK.pattern, DATE] * clocked + [_NUMBER.pattern, SPREADSHEET_ERROR.pattern]
    numeric_cell = re.compile("|".join(forms), re.IGNORECASE)

    def kinds(line: str) -> list[bool]:
        cells = [cell.strip() for cell in split_row(line, delimiter)]
        filled = (cell for cell in cells if cell.lower() not in MISSING)
        return [bool(numeric_cell.fullmatch(cell)) for cell in islice(filled, _MOST_CELLS)]

    for index, line in enumerate(lines[:_MOST_TITLES]):
        numeric = kinds(line)
        if numeric and not numeric[0]:
            continue
        if all(numeric) and len(numeric) >= min(width, 2):
            return index
        continues = index + 1 == len(lines) or any(kinds(lines[index + 1])[:1])
        if (continues or not numeric) and (
            all(numeric) or len(split_row(line, delimiter)) == width
        ):
            return index
    raise InputError("it has no rows of numbers; it is not a table or a known record format")


def _is_one_column(above: list[str], data: list[str]) -> bool:
    """Whether rows such as 0,0063 are single values, since what precedes the comma never rises."""
    if any("." in line or ":" in line for line in data[:100]) or "," in "".join(above[-1:]):
        return False
    whole = [line.partition(",")[0].strip() for line in data[:100]]
    return len(set(whole)) <= len(whole) / 2 or any(part.startswith("-") for part in whole[1:])


def _heading_rows(above: list[str], rows: list[int], delimiter: str, width: int) -> list[str]:
    """The rows above the data that may head it.

    Remarks under a heading that states units are left out, or they would take its place.
    """
    kept: list[str] = []
    headed = False
    for row, line in zip(rows, above, strict=False):
        if not line.strip(_RULE):
            continue
        cells = _header_cells(line, delimiter, width)
        if _is_heading(cells, width):
            headed = any(find_unit(unit[1:-1]) for unit in re.findall(_BRACKETED, cells[-1]))
        elif headed and not _is_units_row(cells):
            shaped = 1 < width == len(cells) or any(map(is_number, cells))
            if not shaped or line.lstrip().startswith("# "):
                continue
            raise InputError(
                f"row {row}: '{line.strip()[:40]}' lies under the heading but is not a row of "
                "numbers; correct or remove it"
            )
        kept.append(line)
    return kept


def _is_heading(cells: list[str], width: int) -> bool:
    """Whether a row plainly names the columns: time and then others, or one quantity."""
    if not cells or len(cells) != width or any(map(is_number, cells)):
        return False
    if width == 1:
        return bool(_QUANTITY_HEADING.fullmatch(cells[0]))
    return bool(TIME_NAME.fullmatch(re.sub(_BRACKETED, "", cells[0]).strip()))


def _is_units_row(cells: list[str]) -> bool:
    units = [cell for cell in cells if find_unit(cell.strip("[]() "))]
    return 2 * len(units) >= len(cells) and not all(map(is_number, units))


def _header(above: list[str], delimiter: str, width: int) -> list[str] | None:
    """The row of names just above the data, joined with a row of units if there is one."""
    if not above:
        return None
    while above[-1].count('"') % 2 and '"' in "".join(above[-2:-1]):  # wrapped cells
        above[-2:] = [" ".join(above[-2:])]
    cells = _header_cells(above[-1], delimiter, width)
    if width == 2 and len(cells) == 1 and _QUANTITY_HEADING.fullmatch(cells[0]):
        return ["time", cells[0]]
    if len(cells) < min(width, 2) or (delimiter == " " and len(cells) != width):
        return None
    names = _header_cells(above[-2], delimiter, width) if len(above) > 1 else []
    units = [cell.strip("[]() ") for cell in cells]
    if len(names) >= len(units) and _is_units_row(cells):
        cells = [_with_unit(name, unit) for name, unit in zip_longest(names, units, fillvalue="")]
    return cells + [""] * (width - len(cells))


def _with_unit(name: str, unit: str) -> str:
    """One heading from a name and the unit under it. The N of "Roof (N)" over "g" is no unit."""
    ending = re.search(f"{_BRACKETED}$", name)
    own, below = ending and find_unit(ending[0][1:-1]), find_unit(unit)
    if own and below and (name.endswith("]") or own.quantity == below.quantity):
        if not own.equals(below):
            raise InputError(f"column '{name}' has '{unit}' under it; keep one of the two units")
        return name
    return f"{name} [{unit}]" if unit and not name.endswith((f"[{unit}]", f"({unit})")) else name


def _header_cells(line: str, delimiter: str, width: int) -> list[str]:
    line = re.sub(r"^\s*(?:#+|%|//) *", "", line).translate(str.maketrans("（）［］", "()[]"))
    choices = [split_row(line, delimiter)]
    if delimiter in " \t":
        choices += [
            re.findall(rf"[^\s\[(]+(?:\s*{_BRACKETED})*|{_BRACKETED}", line),
            re.split(r"\s{2,}|\t", line.strip()),
            re.findall(rf"[^\[(]+{_BRACKETED}", line),
            split_row(line, ","),
        ]
        if delimiter == " ":
            choices.pop(0)
    cells = [cell.strip() for cell in next((c for c in choices if len(c) == width), choices[0])]
    while cells and not cells[-1]:
        cells.pop()
    return cells
