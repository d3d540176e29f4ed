"""The page in headless Chromium: pytest tests/browser/check_page.py

Needs selenium, with chromium and chromedriver on PATH.
"""

import csv
import shutil

import pytest
from selenium.webdriver.support.ui import Select, WebDriverWait

import heads
from tests.browser.driver import CSS, chromium, texts
from tests.documents import AWKWARD, TASK, VIDEOS, awkward_study


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    return heads.report(awkward_study(root), study=root)


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(browser, report, tmp_path):
    """A copy with no file beside it. Whatever a test does, the console must stay empty."""
    browser.get(shutil.copy(report.path, tmp_path / "alone.html").as_uri())
    WebDriverWait(browser, 20).until(lambda _: browser.find_elements(CSS, "canvas"))
    yield browser
    assert browser.get_log("browser") == []


def test_it_needs_no_other_file(page):
    widths = page.execute_script("return [...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == 8 and all(widths)
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_names_stay_text(page):
    assert set(texts(page, "#table-1-gestures td.text")) == set(AWKWARD)
    assert set(texts(page, "#table-1-recall td.text")) == set(AWKWARD)
    assert set(texts(page, "option")) == set(VIDEOS)
    assert set(AWKWARD) < set(texts(page, ".key > span"))
    assert texts(page, "h2")[0].startswith(TASK)
    assert "<script>oops()</script>" in texts(page, ".prose")[-1]


def test_a_heading_sorts_its_table(page):
    def column():
        cells = page.find_elements(CSS, "#table-1-frame-scores td:nth-child(7)")
        return [float(cell.get_attribute("data-value")) for cell in cells]

    values, heading = column(), page.find_element(CSS, "#table-1-frame-scores th:nth-child(7)")
    assert len(set(values)) > 1
    for descending in (True, False):
        heading.click()
        assert column() == sorted(values, reverse=descending)


def test_any_video_shows_the_scores_of_its_table_row(page, report):
    with (report.path.parent / "tables/1-by-video.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    assert len(rows) == len(VIDEOS)
    for index, (_, _, *scores) in enumerate(rows):
        Select(page.find_element(CSS, "select")).select_by_index(index)
        assert texts(page, "output") == [f"{float(score):.1f}%" for score in scores]


def test_nothing_is_cut_off_in_print(page):
    a4 = {"width": 680, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", a4)
    page.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    width = page.execute_script("return document.documentElement.scrollWidth")
    has_menu = page.find_element(CSS, "nav").is_displayed()
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert (width <= a4["width"], has_menu) == (True, False)
