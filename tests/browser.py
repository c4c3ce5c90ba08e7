"""Chromium, driven as a reader would use it."""

import json
import os
import shutil

import pytest
from selenium import webdriver


class Browser:
    def __init__(self, downloads):
        chromium = shutil.which("chromium")
        driver = shutil.which("chromedriver")
        if not (chromium and driver):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and its driver")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        for flag in (*flags.split(), "disable-component-update", "disable-sync"):
            options.add_argument(f"--{flag}")
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.downloads = downloads
        self.page = webdriver.Chrome(options, webdriver.ChromeService(driver))

    def opened(self, path):
        self.page.get("about:blank")
        self.page.get_log("performance")
        self.page.get(path.resolve().as_uri())
        return self.page

    def assert_quiet(self):
        """No script error, nothing blocked, and no request but for the page itself."""
        assert self.page.get_log("browser") == []
        events = (
            json.loads(entry["message"])["message"] for entry in self.page.get_log("performance")
        )
        asked = {
            e["params"]["request"]["url"]
            for e in events
            if e["method"] == "Network.requestWillBeSent"
        }
        assert {url for url in asked if not url.startswith(("data:", "blob:"))} == {
            self.page.current_url
        }
