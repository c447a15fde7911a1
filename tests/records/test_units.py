import pytest
from scipy import constants

from swaynet.errors import InputError
from swaynet.records.units import parse_unit


@pytest.mark.parametrize(
    ("spellings", "quantity", "to_si"),
    [
        ("m/s2|m/s²|m/s^2|M/S**2|m/s/s|m s-2|ms^-2|m·s⁻²|m/sec2|m/(s^2)|m / s2", "acceleration", 1),
        ("gal|Gal|GAL|cm/s2|CM/SEC/SEC|cm per second squared", "acceleration", 0.01),
        ("g|G", "acceleration", constants.g),
        ("%g|% g", "acceleration", constants.g / 100),
        ("mg|mG|milli-g", "acceleration", constants.g / 1000),
        ("in/s2|inch/sec^2", "acceleration", constants.inch),
        ("cm/s|kine|cm/sec", "velocity", 0.01),
        ("mm|MM|millimetres", "displacement", 1e-3),
        ("µm|μm|um|micron", "displacement", 1e-6),
        ("nm", "displacement", 1e-9),
        ("ms|msec", "time", 1e-3),
        ("kN|KN|kn", "force", 1e3),
        ("MN", "force", 1e6),
        ("kips", "force", 1000 * constants.lbf),
        ("kNm|kN-m|kN·m|kN*m|kN.m|kN m", "moment", 1e3),
        ("Nm", "moment", 1),
        ("MPa|N/mm2", "stress", 1e6),
        ("psi", "stress", constants.psi),
        ("deg|°", "rotation", constants.degree),
        ("rad/s", "angular velocity", 1),
        ("-|1|strain|m/m|dimensionless", "ratio", 1),
        ("%", "ratio", 0.01),
        ("µε|microstrain|um/m", "ratio", 1e-6),
        ("kN/mm", "N/m", 1e6),
    ],
)
def test_spellings(spellings, quantity, to_si):
    for spelling in spellings.split("|"):
        unit = parse_unit(spelling)
        assert (unit.quantity, unit.to_si) == (quantity, pytest.approx(to_si)), spelling
        assert parse_unit(unit.si_symbol).to_si == 1


@pytest.mark.parametrize("text", ["Mg", "Mm", "mPa", "furlong", "", "m/", "m/s22", "10", "12", "t"])
def test_unknown_or_doubtful_units_are_refused_by_name(text):
    with pytest.raises(InputError, match=f"unknown unit '{text}'"):
        parse_unit(text)
