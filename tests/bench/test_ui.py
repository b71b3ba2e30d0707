"""The link that `ilb ui` prints, in a real browser with no history."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
VISIBLE = """cells => cells.filter(cell => {
    const box = cell.getBoundingClientRect();
    return cell.contains(document.elementFromPoint(box.right - 12, box.top + box.height / 2));
}).map(cell => cell.innerText.trim().split("\\n").pop())"""


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium is on PATH")
def test_the_link_opens_a_table_of_the_scores_and_the_swept_axes_that_survives_back(shell):
    from playwright.sync_api import sync_playwright

    sweep = "d=3,4 method.guha.iota=0.5,0.8 methods=[guha,forward,top_arm]"
    shell(f"run -m {sweep} instance.arms=30 phases=3 trials=2 n_jobs=1")
    link = shell.start("ui --port 0").stdout.readline().split()[-1]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        own = link.partition("#")[0]
        page.route(lambda address: not address.startswith(own), lambda route: route.abort())
        page.goto(link)
        page.locator(".ag-header-cell", has_text="ratio_to_guha").wait_for(timeout=120_000)
        page.get_by_text("forward (reference) d=4").wait_for()
        page.get_by_text("forward (reference) d=4").click()
        page.locator(".ag-header-cell").first.wait_for(state="detached")
        page.go_back()
        page.locator(".ag-header-cell", has_text="ratio_to_guha").wait_for()
        page.get_by_text("forward (reference) d=4").wait_for()
        page.screenshot(path=shell.folder / "table.png")
        headings = page.locator(".ag-header-cell").evaluate_all(VISIBLE)
        cells = page.locator(".ag-cell").evaluate_all(VISIBLE)
        rows = page.locator(".ag-cell[col-id*=relative_error]").all()
        errors = [cell.inner_text() for cell in sorted(rows, key=lambda cell: cell.bounding_box()["y"])]
        browser.close()
    scored = sorted((error for error in errors if error != "-"), key=float)
    assert len(scored) > 3 and errors[: len(scored)] == scored
    assert {"relative_error", "share_answered", "ratio_to_guha", "d", "method.guha.iota"} <= set(headings)
    assert {"guha iota=0.5 d=3", "0.5", "0.8", "3", "4"} <= set(cells)
