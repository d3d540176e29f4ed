"""The review page in headless Chromium: pytest tests/browser/check_review.py"""

import io
import shutil

import pytest
import tomli_w
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

import heads
from featbank.text import format_table
from tests.browser.driver import CSS, chromium, texts
from tests.documents import AWKWARD, TASK, VIDEOS, awkward_study
from tests.helpers import COLOURS, write

DURATION_S, GESTURE_S = 20, 4  # the videos show red, green, blue, red, green
SKILLS = ["<i>熟練</i>", "مبتدئ"]
DESCRIPTION = '"><script>oops()</script> 縫合'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Moved away from where it was written, and its study deleted."""
    root = tmp_path_factory.mktemp("study")
    awkward_study(root)
    trials = [(video, video, TASK, SKILLS[n % 2]) for n, video in enumerate(VIDEOS)]
    write(root / "trials.csv", format_table([("video", "subject", "task", "skill"), *trials]))
    ideal = [AWKWARD[n] for n in (0, 1, 3, 4)]  # so the third gesture is extra
    write(root / "study.toml", tomli_w.dumps({"ideal": ideal, "gestures": {"<b>": DESCRIPTION}}))
    run = heads.train("linear", study=root, split="2fold", steps=30)
    heads.review(run, VIDEOS[:2], root / "review", study=root, min_confidence=1)
    moved = shutil.move(root / "review", tmp_path_factory.mktemp("away") / "a #1 é")
    shutil.rmtree(root)
    return moved


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(browser, folder):
    """The first video's, reached from the list. The console must stay empty."""
    browser.get((folder / "index.html").as_uri())
    assert texts(browser, ".videos b") == VIDEOS[:2]
    browser.find_element(CSS, ".videos a").click()
    settle(browser)
    yield browser
    assert browser.get_log("browser") == []


def video(page, expression):
    return page.execute_script(f"const v = document.querySelector('video'); return {expression}")


def settle(page):
    WebDriverWait(page, 20).until(lambda _: video(page, "v?.readyState >= 2 && !v.seeking"))


def cursor_s(page):
    cursor, tracks = (page.find_element(CSS, name).rect for name in ("#cursor", "#tracks"))
    return DURATION_S * (cursor["x"] + cursor["width"] / 2 - tracks["x"]) / tracks["width"]


def shown_colour(page):
    """From a screenshot, since a page may not read the pixels of a file."""
    shot = Image.open(io.BytesIO(page.find_element(CSS, "video").screenshot_as_png))
    rgb = shot.getpixel((shot.width // 2, shot.height // 4))[:3]
    return list(COLOURS)[rgb.index(max(rgb))]


@pytest.mark.parametrize(("time_s", "colour"), [(6, "green"), (11, "blue"), (13, "red")])
def test_clicking_the_ribbon_seeks_the_video(page, time_s, colour):
    assert video(page, "v.duration") == pytest.approx(DURATION_S)
    ribbon = page.find_element(CSS, "[data-ribbon=model]")
    offset = round((time_s / DURATION_S - 0.5) * ribbon.rect["width"])
    ActionChains(page).move_to_element_with_offset(ribbon, offset, 0).click().perform()
    settle(page)
    assert video(page, "v.currentTime") == pytest.approx(time_s, abs=0.1)
    assert cursor_s(page) == pytest.approx(time_s, abs=0.1)
    assert texts(page, "[data-now=labels] .chip") == [AWKWARD[time_s // GESTURE_S]]
    WebDriverWait(page, 20).until(lambda _: shown_colour(page) == colour)


def test_the_keyboard_seeks_and_plays_and_the_cursor_follows(page):
    tracks = page.find_element(CSS, "#tracks")
    tracks.send_keys(Keys.PAGE_UP, Keys.LEFT)
    assert video(page, "v.currentTime") == pytest.approx(9, abs=0.01)
    tracks.send_keys(Keys.SPACE)
    WebDriverWait(page, 20).until(lambda _: cursor_s(page) > 9.5)


def test_departures_and_doubts_link_to_their_moments(page):
    (link,) = page.find_elements(CSS, "[data-source=labels] a")
    assert f"Extra after {AWKWARD[1]}" in link.text
    link.click()
    assert video(page, "v.currentTime") == pytest.approx(2 * GESTURE_S, abs=0.01)
    assert texts(page, "[data-now=labels] .chip") == [AWKWARD[2]]
    doubt = page.find_elements(CSS, "#uncertain a")[-1]
    doubt.click()
    assert doubt.text.startswith(f"0:{int(video(page, 'v.currentTime')):02}")


def test_a_skill_group_changes_the_ranges(page):
    page.find_elements(CSS, "#gestures label")[1].click()
    shown = [e for e in page.find_elements(CSS, "[data-group]") if e.is_displayed()]
    assert {element.get_attribute("data-group") for element in shown} == {"1"}
    assert shown[0].text == f"Range of 3 labelled videos ({SKILLS[0]})"
    assert "itself part" in texts(page, "#own-place")[0]  # all have the same labels


def test_names_stay_text(page):
    assert set(texts(page, "table .chip")) == set(AWKWARD)
    assert texts(page, "h1") == VIDEOS[:1] and TASK in texts(page, ".eyebrow")[0]
    assert texts(page, "[data-now=labels] .about") == [DESCRIPTION]
    assert texts(page, "#gestures label bdi")[1:] == SKILLS


def test_nothing_is_cut_off_on_a_phone(page):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = page.execute_script("return document.documentElement.scrollWidth")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= phone["width"]


def test_a_page_without_its_video_says_so(page, tmp_path, folder):
    assert not page.find_element(CSS, "#no-video").is_displayed()
    page.get(shutil.copy(next(folder.glob("*/*.html")), tmp_path / "alone.html").as_uri())
    WebDriverWait(page, 20).until(lambda _: page.find_element(CSS, "#no-video").is_displayed())
    page.get_log("browser")
