"""Chromium and Firefox, driven as a reader would use them. Neither may use the network."""

import json
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

DESKTOP = (1280, 800)
PHONE = (390, 844)

in_both_browsers = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.firefox)], indirect=True
)

_CHROMIUM_FLAGS = """
    headless disable-gpu disable-quic no-first-run disable-background-networking
    disable-component-update disable-sync disable-smooth-scrolling
"""
_FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "general.smoothScroll": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


def _installed(*names):
    """Given both paths, Selenium never starts its manager, which downloads and reports."""
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    paths = list(map(shutil.which, names))
    if not all(paths):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' and '.join(names)}")
    return paths


class Browser:
    def __init__(self, page, downloads):
        self.page = page
        self.downloads = downloads
        self._blank = downloads.with_suffix(".html")
        self._blank.write_text("<!doctype html><link rel=icon href=data:,>")
        self._first_tab = page.current_window_handle
        self.resize(DESKTOP)

    def leave(self):
        """For another local page, which spares the browser starting a process."""
        self.page.get(self._blank.as_uri())

    def opened(self, path, address=""):
        self.leave()
        self.page.get(Path(path).resolve().as_uri() + address)
        return self.page

    def reset(self):
        """Leave nothing behind for the next test."""
        for tab in set(self.page.window_handles) - {self._first_tab}:
            self.page.switch_to.window(tab)
            self.page.close()
        self.page.switch_to.window(self._first_tab)
        if self.page.current_url.startswith("file:"):
            self.run("localStorage.clear()")
        self.leave()
        self.resize(DESKTOP)
        self.faults()

    def run(self, script, *arguments):
        return self.page.execute_script(script, *arguments)

    def find(self, selector):
        return self.page.find_element("css selector", selector)

    def texts(self, selector):
        """Of the elements that are displayed."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(each => each.checkVisibility()).map(each => each.innerText)",
            selector,
        )

    def press(self, *keys):
        webdriver.ActionChains(self.page).send_keys(*keys).perform()

    def choose(self, control, text):
        Select(self.find(f"#{control}")).select_by_visible_text(text)

    def until(self, condition):
        return WebDriverWait(self.page, 20, 0.02).until(lambda _: condition())

    def download(self, name, button="#download"):
        """The file is moved to the working folder."""
        self.find(button).click()
        file = self.downloads / name

        def is_whole():
            return list(self.downloads.iterdir()) == [file] and file.stat().st_size

        self.until(is_whole)
        return Path(shutil.move(file, name))

    def assert_quiet(self):
        assert self.faults() == []


class Chromium(Browser):
    def __init__(self, downloads):
        options = webdriver.ChromeOptions()
        options.binary_location, driver = _installed("chromium", "chromedriver")
        for flag in _CHROMIUM_FLAGS.split():
            options.add_argument(f"--{flag}")
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        super().__init__(webdriver.Chrome(options, webdriver.ChromeService(driver)), downloads)

    def resize(self, size):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def faults(self):
        """Script errors, whatever was blocked, and requests that would leave this computer."""
        log = self.page.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        asked = [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]
        outside = [url for url in asked if not url.startswith(("data:", "blob:", "file:///"))]
        return outside + [entry["message"] for entry in self.page.get_log("browser")]


class Firefox(Browser):
    def __init__(self, downloads):
        options = webdriver.FirefoxOptions()
        options.binary_location, driver = _installed("firefox-esr", "geckodriver")
        options.add_argument("--headless")
        options.enable_bidi = True
        for name, value in (_FIREFOX_SETTINGS | {"browser.download.dir": str(downloads)}).items():
            options.set_preference(name, value)
        # Without this, a released Firefox ignores the address of the settings server.
        environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
        page = webdriver.Firefox(options, webdriver.FirefoxService(driver, env=environment))
        self._errors = []
        page.script.add_javascript_error_handler(lambda error: self._errors.append(error))
        super().__init__(page, downloads)

    def resize(self, size):
        self.page.browsing_context.set_viewport(
            context=self.page.current_window_handle, viewport={"width": size[0], "height": size[1]}
        )

    def faults(self):
        """Script errors."""
        errors, self._errors = self._errors, []
        return errors
