import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.end_to_end.servers import program
from tests.survey.support import add_round, measured_project
from tests.survey.tabs import HEIGHT, WIDTH, ChromiumTab, FirefoxTab, start_firefox

os.environ |= {"SE_AVOID_STATS": "true", "SE_OFFLINE": "true", "MOZ_CRASHREPORTER_DISABLE": "1"}


@pytest.fixture
def project(make_project):
    """Forty events, of which two batches of three are frozen."""
    project = measured_project(make_project)
    add_round(project, count=2, size=3)
    return project


@pytest.fixture(scope="module")
def firefoxes():
    """Two, each with a profile of its own."""
    pytest.importorskip("selenium")
    programs = program("firefox"), program("geckodriver", Path(sys.prefix, "servers/bin"))
    with start_firefox(*programs) as one, start_firefox(*programs) as other:
        yield one, other


@pytest.fixture(params=["chromium", "firefox"])
def device(request):
    """Opens a link on a further device, of two at most, which shares nothing with the first."""
    problems = []

    def chromium_tab():
        size = {"width": WIDTH, "height": HEIGHT}
        context = browser.new_context(viewport=size, ignore_https_errors=True)
        context.on("weberror", lambda raised: problems.append(raised.error))
        return ChromiumTab(cleanup.enter_context(context))

    def firefox_tab():
        cleanup.callback(FirefoxTab.close_all, driver := next(drivers))
        return FirefoxTab(driver)

    def open_at(url):
        tab = chromium_tab() if request.param == "chromium" else firefox_tab()
        tab.go(url)
        return tab

    if request.param == "chromium":
        browser = request.getfixturevalue("browser")
    else:
        drivers = iter(request.getfixturevalue("firefoxes"))
    with ExitStack() as cleanup:
        yield open_at
    assert not problems
