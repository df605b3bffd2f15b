import pandas as pd
import pytest

import rbtable
from rbcore.report.content import Bar, Bars, Curves, Matrix, Section


@pytest.fixture
def page(browser, tmp_path):
    if browser is None:
        pytest.skip("Chromium is not installed")
    people = pd.DataFrame({"sex": ["male"] * 180 + ["female"] * 20, "town" * 30: ["a" * 200, "b"] * 100})
    return rbtable.audit(people).save(tmp_path)


def test_a_report_renders_without_the_network_or_javascript(browser, page):
    browser.assert_renders(page)
    first = browser.tab.locator(".finding").first
    assert "female" in first.inner_text() and "What to do" in first.inner_text()
    first.get_by_role("link", name="Detail").click()
    assert browser.tab.locator(":target svg").first.is_visible()


def test_a_chart_is_legible_on_a_phone(browser, page):
    names = ["a label that is far too long to stand beside its bar on a phone", "b"]
    charts = [
        Bars("bars", "an axis " * 9, [Bar(name, 0.5, flagged=True) for name in names]),
        Bars("numbers", "x", [Bar("fifteen letters", -123456.0)], percent=False),
        Curves("curves", "an axis " * 9, [0, 1, 2], dict.fromkeys(names, (1, 2))),
        Matrix("matrix", names, names, [[1, 0], [0, 1]], ("from", "to")),
    ]
    page.write_text(rbtable.Report("Charts", _sections=[Section("All", charts)]).to_html())
    browser.tab.set_viewport_size({"width": 390, "height": 800})
    browser.tab.goto(page.as_uri())
    texts = browser.tab.evaluate(
        """[...document.querySelectorAll("svg text")].map(text => [
            parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a,
            text.getBoundingClientRect().left, text.getBoundingClientRect().right])"""
    )
    assert len(texts) > 25 and all(pixels >= 11 and 0 < left < right < 385 for pixels, left, right in texts)


@pytest.mark.parametrize("fault", ['<img src="missing.png">', '<p style="width: 900px">Wide</p>'])
def test_a_faulty_page_is_noticed(browser, page, fault):
    page.write_text(page.read_text().replace("</main>", f"{fault}</main>"))
    with pytest.raises(AssertionError):
        browser.assert_renders(page)
