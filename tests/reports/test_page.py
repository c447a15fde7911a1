import numpy as np
import pytest

from swaynet.reports.charts import Curve, Panel
from swaynet.reports.page import MAX_ROWS, Flag, Link, Page, number, percent

MARKUP = '<script>alert("x")</script>&amp;'


def test_text_stays_text_in_every_block(tmp_path, parse):
    page = Page(MARKUP, MARKUP)
    page.section(MARKUP)
    page.subsection(MARKUP)
    page.facts({MARKUP: MARKUP})
    page.alert("bad", MARKUP, [MARKUP])
    with page.folded(MARKUP):
        page.verbatim(MARKUP)
    page.table([{MARKUP: MARKUP, "flag": Flag(MARKUP, "bad"), "link": Link(MARKUP, 'a:b #"/c')}])
    page.chart([Panel(MARKUP, "x", "y", [Curve([0, 1], [0, 1])])], MARKUP)
    page.write(tmp_path / "page.html")
    parsed = parse(tmp_path / "page.html")
    assert "script" not in parsed.tags
    assert parsed.text.count(MARKUP) == 16
    assert parsed.links == ["a%3Ab%20%23%22/c"]
    assert MARKUP in parsed.chart_texts


@pytest.mark.filterwarnings("error")
def test_chart_labels_are_literal(tmp_path, parse):
    labels = ["_hidden", "$a$", r"$\nope{$", "屋上"]
    curves = [Curve([0, 1], [0, 1], label) for label in [*labels, "bell\x07"]]
    page = Page("")
    page.chart([Panel("", "x", "y", curves, x_names=["$p$", "_q"])], "")
    page.write(tmp_path / "page.html")
    assert {*labels, "$p$", "_q"} <= set(parse(tmp_path / "page.html").chart_texts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[0.0, 0.0], [np.nan, np.nan], [0.5, 0.5]])
def test_log_axes_take_zero_missing_and_constant_values(tmp_path, parse, values):
    page = Page("")
    page.chart([Panel("flat", "x", "y", [Curve(values, values)], log_x=True, log_y=True)], "")
    page.write(tmp_path / "page.html")
    assert "flat" in parse(tmp_path / "page.html").chart_texts


def test_a_cut_table_says_so(tmp_path, parse):
    page = Page("")
    page.table([{"n": n, "empty": None} for n in range(1000)])
    page.write(tmp_path / "page.html")
    parsed = parse(tmp_path / "page.html")
    assert parsed.table("n") == [{"n": str(n)} for n in range(MAX_ROWS)]
    assert "of 1,000 rows" in parsed.text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5, "0.500"),
        (123.4, "123"),
        (999.9, "1,000"),
        (52260.0, "52,260"),
        (3.2e-12, "3.20e-12"),
        (0.0, "0"),
        (None, "–"),
        (np.nan, "–"),
    ],
)
def test_numbers_keep_their_significant_digits(value, text):
    assert number(value) == text


def test_percent():
    assert percent(0.0123) == "1.23%"
