import csv
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from rich.cells import cell_len

import jaeda
from jaeda.report.figures import thinned
from tests.contract.helpers import every_case, filled, quiet

pytestmark = quiet
LABELS = ["<script>alert(1)</script>", "$x_1$ & 5%", "=1+1", "고양이|개", "\x1b[2J\n[red]", "_a"]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href", "xlink:href")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def hostile():
    truth, pred = LABELS * 3, LABELS * 2 + LABELS[::-1]
    systems = {LABELS[0]: pred, LABELS[2]: truth}
    specs = ["accuracy", "f1(average=none)"]
    return jaeda.compare("classification", truth, systems, specs, by={"<b>": truth}, resamples=20)


@every_case
def test_every_task_has_a_report_that_needs_nothing_else(case):
    html = filled(case).compute().to_html()
    page = Parsed(html)
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert all(spec in " ".join(page.texts) for spec in case.specs if "none" not in spec)
    assert html.index("<h2>Scores") == html.index("<h2>")
    assert "<h2>Input" in html
    assert html.index("<h2>Signatures") == html.rindex("<h2>")


def test_labels_stay_text_in_html(hostile):
    for html in (hostile.to_html(), hostile._repr_html_()):
        page = Parsed(html)
        assert not {"script", "b"} & page.tags
        assert all(any(label in text for text in page.texts) for label in LABELS[:4])
        assert "\x1b" not in html
    assert re.search(r"<text[^>]*>\$x_1\$ &amp; 5%</text>", hostile.to_html())


def test_labels_stay_text_in_the_terminal(hostile):
    text = str(hostile)
    assert "\x1b" not in text
    assert "\\x1b[2J\\n[red]" in text
    scores = text.split("\n\n")[1].splitlines()
    assert len({cell_len(line) for line in scores if line.startswith("f1")}) == 1


def test_labels_stay_text_in_exports(hostile):
    rows = list(csv.DictReader(io.StringIO(hostile.to_csv(), newline="")))
    assert {"'=1+1", "고양이|개", "\\x1b[2J\n[red]"} <= {row["label"] for row in rows}
    assert len(rows) == len(hostile.to_frame())
    assert r"고양이\|개" in hostile.to_markdown()
    assert "<script>" not in hostile.to_markdown()
    assert r"\$x\_1\$ \& 5\%" in hostile.to_latex()


@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_draw(hostile):
    figures = hostile.figures()
    assert any(name.startswith("confusion_matrix") for name in figures)
    for figure in figures.values():
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=30)
        assert stream.getvalue().startswith(b"\x89PNG")


def test_flat_keys_are_safe_and_distinct(hostile):
    flat = hostile[LABELS[2]].to_flat_dict("val/")
    assert all(re.fullmatch(r"[\w./-]+", key) for key in flat)
    assert len(flat) == 3 * len(hostile[LABELS[2]].to_frame())
    assert flat["val/accuracy"] == 1
    assert jaeda.evaluate("retrieval", {"q": {"a": 1}}, {"q": {"a": 1.0}}, ["ndcg@10"]).to_flat_dict() == {
        "ndcg_at_10": 1
    }


def test_a_comparison_leads_with_its_answer():
    systems = {"old": np.linspace(1, 2, 50), "new": np.linspace(0, 1, 50)}
    html = jaeda.compare("regression", np.zeros(50), systems, ["mae"]).to_html()
    assert html.index("new is significantly better than old on mae.") < html.index("<table>")


def test_many_rows_and_many_classes_keep_the_report_small():
    random = np.random.default_rng(0)
    truth = random.random(1_000_000) < 0.3
    assert (
        len(jaeda.evaluate("classification", truth, truth + random.normal(size=len(truth))).to_html())
        < 300_000
    )
    truth = np.arange(3000) % 1000
    scores = random.random((3000, 1000)) + 0.5 * np.eye(1000)[truth]
    html = jaeda.evaluate("classification", truth, scores / scores.sum(axis=1, keepdims=True)).to_html()
    assert len(html) < 1_500_000
    assert "most confused of 1,000 classes" in html


def test_thinning_keeps_the_corner_of_a_jump():
    x = np.r_[np.linspace(0, 0.5, 5000), np.linspace(0.5, 1, 5000)]
    points = set(zip(*thinned(x, np.repeat([0.0, 1.0], 5000), 50), strict=True))
    assert {(0, 0), (0.5, 0), (0.5, 1), (1, 1)} <= points
    assert len(points) <= 52
