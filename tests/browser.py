"""Debian's browsers, headless."""

from contextlib import contextmanager
from importlib.metadata import version
from shutil import which

import pytest
from playwright.sync_api import sync_playwright

from testbed.programs import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# A name that has been rebound to this computer.
REBOUND = "--host-resolver-rules=MAP rebound.invalid 127.0.0.1"
# Whatever else Firefox would fetch finds no address.
QUIET_FIREFOX = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}


@contextmanager
def launched(name="chromium"):
    if name == "firefox":
        # Later versions open each tab with a BiDi command that Firefox ESR 153 does not have.
        is_too_new = [*map(int, version("playwright").split(".")[:2])] > [1, 64]
        if is_too_new or not which("firefox-esr"):
            pytest.skip("needs firefox-esr, and Playwright 1.64 to drive it")
    with sync_playwright() as playwright:
        if name == "firefox":
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program("firefox-esr"),
                firefox_user_prefs=QUIET_FIREFOX,
            )
        else:
            browser = playwright.chromium.launch(
                executable_path=program(name), args=[*QUIET, REBOUND]
            )
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def browser_page(width=1280, height=720):
    with launched() as browser:
        yield browser.new_page(viewport={"width": width, "height": height})
