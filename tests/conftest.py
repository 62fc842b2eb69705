import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import stocot_seg

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The directory of real data sets. The test is skipped without it."""
    directory = os.environ.get("STOCOT_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("STOCOT_DATA is not set to the directory of real data sets")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """The manifest of 12 training and 4 test cardiac phantoms."""
    return stocot_seg.write_phantoms(tmp_path_factory.mktemp("phantoms"), training=12, test=4)


@pytest.fixture(scope="session")
def phantom_run(phantoms, tmp_path_factory):
    """The directory of a finished run on `phantoms`."""
    run_directory = tmp_path_factory.mktemp("trained") / "run"
    stocot_seg.train(phantoms, run_directory, steps=120, config={"plan": {"widths": [8, 16, 16], "batch": 4}})
    return run_directory


@pytest.fixture
def page():
    """An offline browser page. Teardown asserts that it made no network request and logged no message."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on the PATH")
    messages, requested_urls = [], []
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        browser_page = browser.new_context(offline=True).new_page()
        browser_page.on("console", lambda message: messages.append(message.text))
        browser_page.on("pageerror", lambda error: messages.append(error))
        browser_page.on("request", lambda request: requested_urls.append(request.url))
        yield browser_page
    assert not messages
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requested_urls)
