import math
from html.parser import HTMLParser

import pytest

from firstspin.evaluation.intervals import Estimate
from firstspin.evaluation.reports.page import Report


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def with_everywhere(text):
    report = Report(text)
    series = {text: [Estimate(0.2, 0.1, 0.3), 0.4, math.nan]}
    report.heading(text)
    report.paragraph(text)
    report.table([text], [[text]], title=text)
    report.line_chart(text, [1, 2, 3], series, x_label=text, y_label=text, percent=True)
    report.bar_chart(text, [text, "b", "c"], series, x_label=text, y_label=text)
    return report


@pytest.mark.parametrize("text", ['"></svg><script>x</script>', "A$AP $\\Rocky &amp;", "_宇多田"])
def test_text_stays_text_in_every_place(text):
    page = Page(with_everywhere(text).html())
    assert page.tags == Page(with_everywhere("plain").html()).tags
    assert page.texts.count(text) == 16


def test_the_page_needs_no_other_file():
    page = Page(with_everywhere("plain").html())
    assert page.tags.count("svg") == 2
    assert not {"script", "link", "img"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)


def test_the_same_calls_write_the_same_bytes(tmp_path):
    for name in "ab":
        with_everywhere("Sigur Rós").write(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
