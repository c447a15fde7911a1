"""Telling the agencies' formats apart, by content rather than by name."""

import re
from collections.abc import Callable
from pathlib import PurePath

from swaynet.errors import InputError
from swaynet.records.formats import cosmos, csmip, esm, peer, seismograms
from swaynet.records.formats.source import Source
from swaynet.records.formats.traces import Trace

Reader = Callable[[Source], list[Trace]]

HEAD_BYTES = 4096

_FORMATS: list[tuple[Callable[[Source], bool], Reader]] = [
    (seismograms.is_miniseed, seismograms.read_miniseed),
    (seismograms.is_sac, seismograms.read_sac),
    (seismograms.is_knet, seismograms.read_knet),
    (cosmos.recognises, cosmos.read),
    (csmip.recognises, csmip.read),
    (esm.recognises, esm.read),
    (peer.recognises, peer.read),
]
_BY_PRODUCT = re.compile(
    r"\A\W*(?:uncorrected accel|raw accel|response (?:and fourier|spectr))|^DATA_TYPE:.*SPECTR",
    re.IGNORECASE | re.MULTILINE,
)
_SUFFIXES = {
    **dict.fromkeys(peer.SUFFIXES, "PEER"),
    ".v2": "CSMIP",
    ".v2c": "COSMOS",
    ".sac": "SAC",
    ".mseed": "miniSEED",
}


def is_by_product(data: bytes) -> bool:
    """Whether this is an uncorrected record or a spectrum, as come with corrected records."""
    return bool(_BY_PRODUCT.search(Source("", data[:HEAD_BYTES]).text))


def reader_for(name: str, data: bytes) -> Reader | None:
    """The reader of the file that starts with `data`, or None if it is in no agency's format."""
    if is_by_product(data):
        raise InputError("this is an uncorrected record or a spectrum; use the corrected one (V2)")
    head = Source(name, data[:HEAD_BYTES])
    for recognises, read in _FORMATS:
        if recognises(head):
            return read
    if expected := _SUFFIXES.get(PurePath(name).suffix.lower()):
        raise InputError(
            f"its {expected} header is missing or damaged; if it is a plain table, name it .txt"
        )
    return None
