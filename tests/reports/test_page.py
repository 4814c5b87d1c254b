import re
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from prefelicit.reports import Page, check_report_path
from prefelicit.reports.drawing import name_rows

NAMES = ["<script>", "=1+1", r"$\frac$", "$5 or $6", "{{ 7 }}", '"x" & y', "東京", r"a\$b"]


def test_users_text_stays_text_and_nothing_is_fetched():
    page = Page("<script>", source="<script>")
    page.facts({"<script>": "<script>"})
    page.section("<script>", "<script>")
    page.note("<script>")
    page.table(pd.DataFrame({"<script>": NAMES, "x": 1.0}, NAMES), bar="x")
    page.figure(lambda ax: name_rows(ax, [*NAMES, "bell\a"]), '"><script>')
    html = page.html()
    assert "<script" not in html
    assert [unescape(name) for name in re.findall("<th><bdi>(.*?)</bdi>", html)] == NAMES
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', html))
    svg = ElementTree.fromstring(b64decode(re.search('base64,(.*?)"', html)[1]))
    assert set(NAMES) <= {element.text for element in svg.iter()}


def test_bars_place_values_and_intervals():
    page = Page("Bars")
    page.table(pd.DataFrame({"x": [1, 3, np.nan], "low": [0, 2, 1], "high": [2, 4, 1]}), bar="x")
    shares = [float(share) for share in re.findall(r"(?:left|right):([\d.]+)%", page.html())]
    assert shares == [0, 50, 25, 50, 0, 75]


def test_a_long_table_says_where_it_stops():
    page = Page("Long")
    page.table(pd.DataFrame({"x": np.arange(6000.0)}))
    html = page.html()
    assert html.count("<tr>") == 5001
    assert "The first 5,000 of 6,000 rows" in html


def test_pages_repeat_exactly_and_leave_matplotlib_alone():
    def build():
        page = Page("Same")
        page.figure(lambda ax: ax.plot([1, 2]), "A line.")
        return page.html()

    first = build()
    with matplotlib.rc_context({"font.size": 30}):
        assert build() == first
        assert matplotlib.rcParams["font.size"] == 30


def test_paths_are_checked_early(tmp_path):
    with pytest.raises(ValueError, match="no folder"):
        check_report_path(tmp_path / "absent" / "page.html")
    with pytest.raises(ValueError, match=r"must end in \.html"):
        check_report_path(tmp_path / "votes.csv")
