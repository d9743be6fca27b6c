"""Debian's browsers, headless."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from testbed.programs import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# A name that has been rebound to this computer.
REBOUND = "--host-resolver-rules=MAP rebound.invalid 127.0.0.1"
# Whatever else Firefox would fetch finds no address.
QUIET_FIREFOX = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}


@contextmanager
def launched(name="chromium"):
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
