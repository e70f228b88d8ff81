import pytest

from tests.rig.browser import Tab, chromium


@pytest.fixture
def tab():
    # A browser for each test, because Playwright keeps an event loop in this thread while it runs.
    with chromium() as browser:
        opened = Tab(browser)
        yield opened
        assert opened.errors == []
