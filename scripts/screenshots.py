"""Follow the tutorial in a new workspace, retake the manual's pictures, and print the output.

python -m scripts.screenshots
"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tests.tutorial import PAGE, Reader

FOLDER = PAGE.with_name("screenshots")
KINDS_OF_CLIP = 6


def save(name: str, page: Page) -> None:
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    Image.open(io.BytesIO(page.screenshot())).save(FOLDER / f"{name}.webp", quality=85)


def cluster(reader: Reader) -> None:
    reader.press("Data", "Clusters")
    reader.page.locator("#id_clusters").fill(str(KINDS_OF_CLIP))
    reader.page.get_by_role("button", name="Find and name clusters").click()
    reader.page.locator(".sheet").first.wait_for()
    save("clusters", reader.page)


def main(folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-gpu"],
        )
        with Reader(folder, browser, save).serving() as reader:
            for command, _, printed in reader.follow():
                print(f"$ {command}\n{printed}", flush=True)
            cluster(reader)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
