"""Opens covey's pages in Chromium, and prints what they showed as JSON.

    dashboard URL NODE PID    waits for live values, kills that process, and waits for its loss
    report FILE
    figures URL               the tiles and the visible charts of either page

With COVEY_SCREENSHOTS set to a folder, it leaves pictures of the pages there."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright

expect.set_options(timeout=120_000)


def photograph(page: Page, name: str) -> None:
    if not (folder := os.environ.get("COVEY_SCREENSHOTS")):
        return
    for scheme, width in (("dark", 1360), ("dark", 390), ("light", 1360)):
        page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(1200)
        page.screenshot(path=Path(folder, f"{name}-{scheme}-{width}.png"), full_page=True)


def points_in(page: Page, chart: str) -> int:
    script = "id => Chart.getChart(id)?.data.datasets.flatMap(set => set.data).length ?? 0"
    return int(page.evaluate(script, chart))


def await_points(page: Page, chart: str) -> int:
    for _ in range(600):
        if points_in(page, chart) > 2:
            break
        page.wait_for_timeout(200)
    return points_in(page, chart)


def dashboard(page: Page, url: str, victim: str, pid: str) -> dict[str, Any]:
    page.goto(url)
    if token := os.environ.get("COVEY_TOKEN"):
        page.fill("#token", token)
        page.keyboard.press("Enter")
    counter = page.locator(".tile", has_text="of ").first.locator("b")
    expect(counter).not_to_have_text("–")
    expect(counter).not_to_have_text(counter.inner_text())
    training = page.locator("#accuracy").is_visible()
    charts = ("accuracy", "loss", "variance") if training else ("throughput",)
    found: dict[str, Any] = {"points": min(await_points(page, chart) for chart in charts)}
    for bars in (".planned .push", ".measured .push") if training else (".stage.limit",):
        expect(page.locator(bars).first).to_be_attached()
    found["layers"] = page.locator("#layers i").evaluate_all("all => all.map(one => one.title)")

    os.kill(int(pid), signal.SIGKILL)
    expect(page.locator("#nodes tr", has_text=victim).locator(".lost")).to_have_text("lost")
    expect(page.locator("#events")).to_contain_text(f"{victim} was lost")
    photograph(page, "training" if training else "pipeline")
    found["nodes"] = page.locator("#nodes td:first-child").all_text_contents()
    return found


def report(page: Page, file: str) -> dict[str, Any]:
    page.goto(Path(file).resolve().as_uri())
    page.get_by_role("button", name="Bytes").click()
    photograph(page, "report")
    rows = page.locator("#groups tr").all()[1:]
    return {
        "points": points_in(page, "accuracy"),
        "rows": [row.locator("td").all_text_contents() for row in rows],
    }


def figures(page: Page, url: str) -> dict[str, Any]:
    page.goto(url)
    expect(page.locator("#title")).not_to_be_empty()
    photograph(page, f"figures-{url.partition(':')[0]}")
    chart = """canvas => [
        canvas.closest("section").querySelector("h2").textContent,
        Object.fromEntries(Chart.getChart(canvas).data.datasets.map(
            set => [set.label, set.data.map(({x, y}) => [x, y])]))]"""
    tiles = page.locator("#tiles .tile").all()
    return {
        "charts": dict(each.evaluate(chart) for each in page.locator("canvas:visible").all()),
        "tiles": {
            tile.locator("span").inner_text(): tile.locator("b").inner_text() for tile in tiles
        },
    }


def main() -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        troubles: list[str] = []
        requests: list[str] = []
        page.on("console", lambda note: troubles.append(note.text))
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.on("dialog", lambda dialog: troubles.append(f"a dialog: {dialog.message}"))
        page.on("request", lambda request: requests.append(request.url))
        try:
            modes: dict[str, Any] = {"dashboard": dashboard, "report": report, "figures": figures}
            found = modes[sys.argv[1]](page, *sys.argv[2:])
        finally:
            print(troubles, file=sys.stderr)
        elsewhere = [url for url in requests if not url.startswith((page.url, "data:"))]
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_timeout(300)
        found["width_on_a_phone"] = page.evaluate("document.documentElement.scrollWidth")
        print(json.dumps({**found, "troubles": troubles + elsewhere}))


main()
