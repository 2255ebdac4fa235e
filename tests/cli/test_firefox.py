"""Back, reload and a review in Firefox, which restores pages and forms in ways of its own."""

import shutil
import socket
from urllib.parse import urljoin, urlsplit

import pytest

from harness import answers, wait_until

pytestmark = pytest.mark.browser
ENTER = "\ue007"


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def value(self, selector):
        return self.find(selector).get_property("value")

    def shows(self, text):
        """Waits until it does."""
        script = "return document.readyState === 'complete' && document.querySelector('main')?.innerText"
        wait_until(lambda: text in (self._ask(script) or ""))

    def _ask(self, script):
        from marionette_driver.errors import JavascriptException

        try:
            return self.driver.execute_script(script)
        except JavascriptException:  # The page was left meanwhile.
            return None

    def type(self, keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "neither firefox-esr nor firefox is on the PATH"
    # The driver's own settings turn off telemetry and updates. Any other request goes to a port that refuses it.
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        prefs = {"network.proxy.type": 1, "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
        for scheme in ("http", "ssl"):
            prefs |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": refusing.getsockname()[1]}
        prefs |= {"network.trr.mode": 5, "network.dns.disablePrefetch": True, "toolkit.telemetry.enabled": False}
        folder = str(tmp_path_factory.mktemp("firefox"))
        driver = Marionette(
            bin=program, app="fxdesktop", port=0, headless=True, prefs=prefs, workspace=folder, gecko_log=folder
        )
        try:
            driver.start_session()
            driver.set_window_rect(width=1280, height=900)
            yield driver
        finally:
            driver.cleanup()


@pytest.fixture
def tab(firefox, view):
    """It asks for `view`, so that it leaves the page before the server stops."""
    yield Tab(firefox)
    firefox.navigate("about:blank")


def test_back_and_reload_leave_the_controls_true(triage, view, tab):
    tab.driver.navigate(address := view(triage))
    tab.driver.navigate(urljoin(address, "/compare?run=baseline&run=candidate"))
    everything = tab.find(".cases tbody").text
    tab.find("input[name=q]:not([type=hidden])").send_keys(f"customs{ENTER}")
    wait_until(lambda: "q=customs" in tab.driver.get_url())
    tab.shows("T-38")
    found = tab.find(".cases tbody").text
    assert found != everything

    tab.find("input[name=q]:not([type=hidden])").send_keys(" and never sent")
    for step, search, cases in (
        (tab.driver.refresh, "customs", found),
        (tab.driver.go_back, "", everything),
        (tab.driver.go_forward, "customs", found),
    ):
        step()
        assert (tab.value("input[name=q]:not([type=hidden])"), tab.find(".cases tbody").text) == (search, cases)


def test_a_review_with_back_a_reload_and_a_restart(folder, view, tab):
    config = '[scorers.kind]\ntype = "human"\nreason = "Is it kind?"\nrisk = "low"\nrange = [1, 10]'
    folder.project(3, config).imported("app", answers(3))
    tab.driver.navigate(address := view(folder))
    tab.driver.navigate(urljoin(address, "/review?author=tester"))
    tab.type(f"mwarm{ENTER}10")
    tab.shows("1 of 3 done")
    tab.driver.go_back()
    tab.shows("You gave 10")
    assert tab.value("[name=note]") == "warm"
    double_click = tab.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    double_click.click(tab.find("button[value='9']")).pause(150).click().perform()
    tab.shows("Your last grade: 9")

    tab.type(f"mcurt{ENTER}")
    tab.driver.refresh()
    assert (tab.value("[name=note]"), tab.value("input[name=grade]")) == ("curt", "")
    view.stop()
    address = view(folder, "--port", str(urlsplit(address).port))
    tab.type("2")
    tab.shows("Not saved: the viewer has restarted")
    tab.driver.navigate(address)
    tab.driver.navigate(urljoin(address, "/review"))
    tab.type("2")
    tab.shows("2 of 3 done")
    review = folder.api.review(author="tester", mine=True)
    labels = [review.own_labels()[key].verdict for key in review.keys]
    assert [(label.grade, label.note) for label in labels] == [(9, "warm"), (2, "curt")]


def test_ticks_and_the_split_agree_with_the_page_after_back_and_reload(triage, view, tab):
    def ticked():
        return [box.get_attribute("aria-label") for box in tab.driver.find_elements("css selector", ":checked")]

    tab.driver.navigate(view(triage))
    for name in ("candidate", "baseline"):
        tab.find(f"[aria-label={name}]").click()
    tab.driver.refresh()
    assert sorted(ticked()) == ["baseline", "candidate"]
    tab.find("button.main").click()
    tab.shows("candidate against baseline")
    tab.find("[name=split] [value=dev]").click()
    tab.find("form button").click()
    wait_until(lambda: "split=dev" in tab.driver.get_url())
    tab.driver.go_back()
    assert tab.value("select[name=split]") == ""
    tab.driver.go_back()
    assert sorted(ticked()) == ["baseline", "candidate"]
