"""One way to work a tab in Chromium, through Playwright, and in Firefox, through Selenium."""

import time

# Telemetry, updates and every other request of Firefox's own.
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
}
WIDTH, HEIGHT = 800, 600


def eventually(read, expected, seconds=20):
    deadline = time.monotonic() + seconds
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected


class Tab:
    """Elements are named by CSS selectors, and keys as in `KeyboardEvent.key`."""

    def all(self, selector, what="e.innerText"):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((e) => {what})")

    def shows(self, selector, *expected, what="e.innerText"):
        eventually(lambda: self.all(selector, what), list(expected))

    def at(self, heading):
        """Wait for the page with that heading, and for its script."""
        self.shows("h1", heading)
        eventually(lambda: self.run("document.readyState"), "complete")

    def saved(self):
        self.shows("#status", "Saved")

    def wake(self):
        """What coming back to a tab does. Headless tabs all think that they are in front."""
        self.run("dispatchEvent(new Event('focus'))")


class ChromiumTab(Tab):
    def __init__(self, context):
        self._page = context.new_page()

    def another(self):
        return ChromiumTab(self._page.context)

    def go(self, url):
        self._page.goto(url)

    def run(self, expression):
        from playwright.sync_api import Error

        try:
            return self._page.evaluate(f"() => {expression}")
        except Error as error:
            if "context was destroyed" not in error.message:
                raise
            return self.run(expression)

    def press(self, keys):
        for key in keys.split():
            self._page.keyboard.press(key)

    def type(self, selector, text):
        self._page.locator(selector).press_sequentially(text)

    def click(self, selector, times=1):
        self._page.locator(selector).first.click(click_count=times)

    def wheel(self, selector, pixels):
        self._page.locator(selector).first.hover()
        self._page.mouse.wheel(0, pixels)

    def close(self):
        self._page.close()


class FirefoxTab(Tab):
    def __init__(self, driver):
        driver.switch_to.window(driver.window_handles[0])
        driver.switch_to.new_window("window")
        driver.set_window_size(WIDTH, HEIGHT)
        self._firefox, self._handle = driver, driver.current_window_handle
        driver.front = self

    @property
    def _driver(self):
        if self._firefox.front is not self:
            self._firefox.switch_to.window(self._handle)
            self._firefox.front = self
        return self._firefox

    def _actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self._driver, duration=0)

    def _find(self, selector):
        eventually(lambda: any(self.all(selector, "e.checkVisibility()")), True)
        self.run(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        return self._driver.find_element("css selector", selector)

    @staticmethod
    def close_all(driver):
        for handle in driver.window_handles[1:]:
            driver.switch_to.window(handle)
            driver.close()

    def another(self):
        return FirefoxTab(self._firefox)

    def go(self, url):
        self._driver.get(url)

    def run(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def press(self, keys):
        from selenium.webdriver import Keys

        codes = {name.replace("_", ""): code for name, code in vars(Keys).items()}
        for key in keys.split():
            self._actions().send_keys(codes[key.upper()] if key[1:] else key).perform()

    def type(self, selector, text):
        self._find(selector).send_keys(text)

    def click(self, selector, times=1):
        actions = self._actions()
        (actions.double_click if times == 2 else actions.click)(self._find(selector)).perform()

    def wheel(self, selector, pixels):
        from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

        origin = ScrollOrigin.from_element(self._find(selector))
        self._actions().scroll_from_origin(origin, 0, pixels).perform()

    def close(self):
        self._driver.close()


def start_firefox(firefox, geckodriver):
    """With the driver's path given, Selenium neither runs its manager nor sends statistics."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    options.accept_insecure_certs = True
    options.add_argument("--headless")
    options.preferences.update(FIREFOX_PREFERENCES)
    return webdriver.Firefox(options, webdriver.FirefoxService(geckodriver))
