import pytest

from sql_agent_pipeline.defs.assets import ASSETS
from tests.support.browser import browser_page, keep_screenshot
from tests.support.processes import dagster_ui, eventually

pytestmark = pytest.mark.slow


def test_the_ui_shows_the_lineage_and_a_run_and_materializes_a_version(shop):
    shop.predict(wrong=[2])
    assert shop.run()["status"] == 0
    with dagster_ui(shop) as url, browser_page(viewport={"width": 3000, "height": 900}) as page:
        page.set_default_timeout(90_000)
        page.goto(f"{url}/runs")
        page.get_by_text("Success").first.wait_for()
        keep_screenshot(page, "dagster-runs")

        page.goto(f"{url}/asset-groups")
        for asset in ASSETS:
            page.get_by_text(asset.key.path[-1], exact=True).first.wait_for(state="attached")
        page.get_by_role("button", name="Materialize all").wait_for()
        page.wait_for_timeout(2000)
        keep_screenshot(page, "dagster-lineage")

        page.get_by_role("button", name="Materialize all").click()
        page.get_by_text("Select a partition or create one").click()
        page.locator("label [data-tooltip=mine]").click()
        keep_screenshot(page, "dagster-materialize")
        page.get_by_role("button", name="Launch 1 run").dispatch_event("click")
        from_ui = "SELECT verdict FROM evaluations WHERE trigger = 'ui'"
        assert eventually(lambda: shop.history(from_ui)) == [("pass",)]
