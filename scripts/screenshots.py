"""Take the README's screenshots from a server whose sample is ready.

    groupcap serve --sample
    python scripts/screenshots.py "$(groupcap link)"

It clusters the sample and takes a worker's place, so use a workspace of its own.
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "screenshots"
SECONDS_TO_NAME = 120
KINDS_OF_CLIP = 6


def follow(page: Page, name: str) -> None:
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    Image.open(io.BytesIO(page.screenshot())).save(FOLDER / f"{name}.webp", quality=85)


def cluster(page: Page) -> None:
    follow(page, "Clusters")
    page.locator("#id_clusters").fill(str(KINDS_OF_CLIP))
    page.get_by_role("button", name="Find and name clusters").click()
    page.locator(".sheet").first.wait_for(timeout=1000 * SECONDS_TO_NAME)


def main(link: str) -> None:
    FOLDER.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(link)
        follow(page, "sample")
        save(page, "overview")
        for name in ("Videos", "Review"):
            follow(page, name)
            save(page, name.lower())
        cluster(page)
        save(page, "clusters")

        follow(page, "Campaigns")
        page.locator("tbody a").first.click()
        page.goto(page.locator("#invitation").inner_text())
        page.locator("#agree").click()
        page.locator("#start").click()
        page.locator("#clips video").first.wait_for()
        save(page, "worker")


if __name__ == "__main__":
    main(sys.argv[1])
