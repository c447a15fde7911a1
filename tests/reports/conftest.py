"""Run folders written as the verbs write them, and a reader that sees a page as a browser does."""

from base64 import b64decode
from dataclasses import asdict, replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from swaynet.records.event import Channel, Event
from swaynet.records.writing import write_event, write_json
from swaynet.scoring.measures import score, summarise


class ParsedPage(HTMLParser):
    """A page's tags, links, visible text, tables (as rows by header) and each chart's texts."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.charts, self.text = set(), [], [], ""
        self._tables, self._cell = [], None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        attrs = dict(attrs)
        if "href" in attrs:
            self.links.append(attrs["href"])
        if "src" in attrs:
            kind, _, data = attrs["src"].partition(",")
            assert kind == "data:image/svg+xml;base64"
            texts = ElementTree.fromstring(b64decode(data)).findall(".//{*}text")
            self.charts.append([text.text for text in texts])
        if tag == "table":
            self._tables.append([])
        elif tag == "tr":
            self._tables[-1].append([])
        elif tag in ("td", "th"):
            self._cell = ""

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._tables[-1][-1].append(self._cell)
            self._cell = None

    def handle_data(self, data):
        self.text += data
        if self._cell is not None:
            self._cell += data

    def table(self, column):
        """The first table that has `column`."""
        header, *rows = next(table for table in self._tables if column in table[0])
        return [dict(zip(header, row, strict=True)) for row in rows]

    @property
    def chart_texts(self):
        return [text for chart in self.charts for text in chart]


def _sway(name, channels, size=1.0, steps=2000):
    time = 0.01 * np.arange(steps)
    envelope = size * time * np.exp(-time / 3)
    columns = [
        envelope * np.sin((5 + k) * time) * (1 + k) * channel.to_si
        for k, channel in enumerate(channels)
    ]
    return Event(name, 0.01, tuple(channels), np.column_stack(columns))


def _write_job(folder, verb="train", overrides=(), status="finished", error=None):
    job = {"verb": verb, "overrides": list(overrides), "status": status, "error": error}
    write_json(folder / "job.json", job)


def _write_training(folder, error=0.1, wiener=0.3, channels=None, examples=True, **changes):
    """A model that is `error` too low everywhere, so that its relative L2 is exactly `error`."""
    channels = channels or [Channel("u1", "mm")]
    events = [_sway(f"quake{k}", [Channel("ground", "g"), *channels], 2.0**k) for k in range(3)]

    def scores(shortfall):
        return [
            score(event.name, c, (1 - shortfall) * event[c.name], event[c.name], 2.0**k)
            for k, event in enumerate(events)
            for c in channels
        ]

    own = scores(error)
    metrics = {
        "task": "recovery",
        "model": "model3",
        "evaluation": "unseen earthquakes",
        "seed": 0,
        "epochs": 10,
        "train_seconds": 1.5,
        "test": summarise(own),
        "baselines": {"zero": summarise(scores(1.0)), "wiener": summarise(scores(wiener))},
        "channels": {
            c.name: summarise([s for s in own if s.channel == c.name]) | {"unit": c.unit}
            for c in channels
        },
        "losses": {"data": 1e-9},
        "examples": {"worst": "quake2"} if examples else {},
        "modes": [{"frequency": 1.25, "damping_ratio": 0.02, "channel": channels[0].name}],
        "warnings": [],
        "scores": [asdict(each) for each in own] if examples else [],
    }
    write_json(folder / "metrics.json", metrics | changes)
    if examples:
        outputs = events[2].select([channel.name for channel in channels])
        write_event(events[2], folder / "examples" / "worst.truth.csv")
        estimate = replace(outputs, values=(1 - error) * outputs.values)
        write_event(estimate, folder / "examples" / "worst.estimate.csv")


@pytest.fixture
def parse():
    return ParsedPage


@pytest.fixture
def sway():
    return _sway


@pytest.fixture
def write_job():
    return _write_job


@pytest.fixture
def write_training():
    return _write_training
