"""Headless Chromium. Needs selenium, with chromium and chromedriver on PATH."""

import os
import shutil

from selenium import webdriver

CSS = "css selector"
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--window-size=1400,900"),
)


def chromium():
    programs = shutil.which("chromium"), shutil.which("chromedriver")
    assert all(programs), "Install chromium and chromedriver."
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    for flag in (*FLAGS, *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(programs[1]))


def texts(page, selector):
    return [found.get_attribute("textContent") for found in page.find_elements(CSS, selector)]
