"""Debian's Chromium, headless, and set up to send to nothing but the loopback address.

One limit remains. Before it resolves any host, even 127.0.0.1, Chromium calls connect() on a UDP
socket for [2001:4860:4860::8888]:443, to learn whether IPv6 has a route. That sends no packet.
No switch, feature or policy stops it: IPv6ReachabilityOverrideEnabled only overrides the answer.
"""

import contextlib
import os
from unittest import mock

from selenium import webdriver

# The driver adds more of its own, against sync, first runs, default apps and phishing checks.
SWITCHES = [
    "--headless",
    "--no-sandbox",  # It does not start as root otherwise, and it opens only our own page.
    "--disable-gpu",
    "--remote-debugging-pipe",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-extensions",
    "--metrics-recording-only",
    "--disable-features=AutofillServerCommunication,OptimizationHints,NetworkTimeServiceQuerying",
    # Sign-in, messaging and updates have no switch. Chromium refuses to connect to port 1.
    "--gaia-url=http://127.0.0.1:1",
    "--gcm-checkin-url=http://127.0.0.1:1",
    "--component-updater=url-source=http://127.0.0.1:1",
    # No name is looked up. Those under .test stand for other sites, and lead back here.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, "
    "EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextlib.contextmanager
def start_browser(home):
    """Whatever the browser stores goes in the folder `home`."""
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    blank_start = {"restore_on_startup": 4, "startup_urls": ["about:blank"]}
    options.add_experimental_option("prefs", {"session": blank_start})
    for switch in [*SWITCHES, f"--user-data-dir={home}/profile"]:
        options.add_argument(switch)
    # Without the driver's path, Selenium Manager would run, download one and send statistics.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    service = webdriver.ChromeService("/usr/bin/chromedriver", env=environment)
    # Selenium would send its commands for the driver to the proxy that http_proxy names.
    with (
        mock.patch.dict(os.environ, no_proxy="localhost"),
        webdriver.Chrome(options, service) as browser,
    ):
        yield browser
