import shutil

import pytest
from playwright.sync_api import sync_playwright

import jaeda
from jaeda.engine.tasks import MODULES
from tests.contract.case import all_cases
from tests.contract.helpers import quiet

pytestmark = quiet


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.mark.parametrize("task", MODULES)
def test_the_report_loads_alone_and_without_errors(browser, task, tmp_path):
    case = next(case for case in all_cases() if case.task == task)
    evaluators = {name: jaeda.Evaluator(task, case.specs[:3]) for name in ("<img src=x> 기준", "$new$")}
    for system, evaluator in enumerate(evaluators.values()):
        evaluator.update(
            **case.data(system=system),
            by={"지역": ["서울", "<b>"] * (case.size // 2) + ["서울"] * (case.size % 2)},
        )
    jaeda.compare_evaluators(evaluators, resamples=20).to_html(tmp_path / "report.html")
    page, faults, requests = browser.new_page(viewport={"width": 800, "height": 900}), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert "<img src=x> 기준 vs. $new$" in page.inner_text("h1")
    assert page.locator("svg text", has_text="지역=서울").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 800
    assert page.pdf().startswith(b"%PDF")
    page.close()
