"""Follow docs/tutorial.md as its reader does, with a real server, terminal and browser.

Each command in the page is run. Each picture stands for the step of the same name in `Reader`.
"""

import os
import pty
import re
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from playwright.sync_api import expect

from tests import worker_page

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "tutorial.md"
SECONDS_TO_WAIT = 900
CAPTIONS = {
    "ball": "A ball is bouncing up and down",
    "boat": "A boat is sailing across the water",
    "rocket": "A rocket is flying into the sky",
    "fish": "Fish are swimming in the water",
    "car": "A car is driving along a road",
    "snow": "Snow is falling from the sky",
}
_STEP = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)|\]\(screenshots/(\w+)\.webp\)")


class Reader:
    """Works in `folder`. `on_picture(name, page)` is called where the tutorial shows one."""

    def __init__(self, folder, browser, on_picture=lambda name, page: None):
        self.folder, self.browser, self.on_picture = folder, browser, on_picture
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GROUPCAP_", "DJANGO_", "DATABASE_URL"))
        }
        self.environment |= {"GROUPCAP_HOME": str(folder / "home"), "PYTHONPATH": str(ROOT)}
        self.environment |= {"COLUMNS": "80", "TERM": "dumb"}
        self.windows = []
        self.link = ""

    @contextmanager
    def serving(self):
        """What `make run` does once groupcap is installed."""
        command = [sys.executable, "-m", "groupcap", "serve", "--sample", "--port", "0"]
        with subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                self.page = self.new_window()
                self.page.goto(server.stdout.readline().strip())
                yield self
            finally:
                for window in self.windows:
                    window.context.close()
                server.terminate()

    def follow(self):
        """Yield each command, with the output that the page shows and the output that it gave."""
        for command, shown, picture in _STEP.findall(PAGE.read_text(encoding="utf-8")):
            if picture:
                getattr(self, picture)()
            elif command != "make run":
                yield command, shown, self.run(command)

    def run(self, command):
        """Its output on a terminal, which aligns tables, and then its notes."""
        screen, terminal = pty.openpty()
        script = f'groupcap() {{ "$0" -m groupcap "$@"; }}; {command}'
        with TemporaryFile() as notes, closing(os.fdopen(screen, "rb", 0)) as output:
            process = subprocess.Popen(
                ["sh", "-c", script, sys.executable],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=terminal,
                stderr=notes,
            )
            os.close(terminal)
            printed = b""
            # Linux reports the end of a terminal's output as an error.
            with suppress(OSError):
                while block := output.read(4096):
                    printed += block
            process.wait()
            notes.seek(0)
            text = (printed + notes.read()).decode().replace("\r\n", "\n")
        assert process.returncode == 0, f"{command}\n{text}"
        self.link = next(iter(re.findall(r"http\S+/join/\S+", text)), self.link)
        return text

    def new_window(self):
        page = self.browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(1000 * SECONDS_TO_WAIT)
        self.windows.append(page)
        return page

    def press(self, *names):
        for name in names:
            self.page.get_by_role("link", name=name, exact=True).first.click()
            self.page.wait_for_load_state()

    def query(self, statement):
        with closing(sqlite3.connect(self.folder / "home" / "groupcap.sqlite3")) as database:
            return database.execute(statement).fetchall()

    def theme_of(self, source):
        """What a person would see in the clip at this address."""
        files = self.query(
            "SELECT video_id, playable_file FROM curation_video "
            "JOIN curation_clip ON curation_clip.id = clip_id"
        )
        [video_id] = [video_id for video_id, file in files if source.endswith(file)]
        return video_id.partition("-")[0]

    def caption_for(self, sources):
        [(theme, _)] = Counter(map(self.theme_of, sources)).most_common(1)
        return CAPTIONS[theme]

    def overview(self):
        deadline = time.monotonic() + SECONDS_TO_WAIT
        state = "SELECT state, error FROM jobs_job WHERE kind = 'sample'"
        while (job := self.query(state)[0])[0] in ("queued", "running"):
            assert time.monotonic() < deadline, "The sample is not ready."
            time.sleep(1)
        assert job[0] == "succeeded", job
        self.press("Collections", "sample")
        self.on_picture("overview", self.page)

    def videos(self):
        self.press("Data")
        expect(self.page.locator("main")).to_contain_text("36")
        self.on_picture("videos", self.page)

    def worker(self):
        page = self.new_window()
        worker_page.start_working(page, self.link)
        page.locator("#caption").fill(self.caption_for(worker_page.clip_sources(page)))
        self.on_picture("worker", page)
        page.locator("#caption").clear()
        assert len(worker_page.keep_writing(page, self.caption_for)) == 8

    def review(self):
        self.press("Quality", "Review")
        while not self.page.get_by_role("button", name="Restore").count():
            with self.page.expect_navigation():
                self.page.keyboard.press("s")
        self.on_picture("review", self.page)
        with self.page.expect_navigation():
            self.page.keyboard.press("a")
        self.page.goto(self.page.url.partition("review/")[0])

    def vote(self):
        page = self.new_window()
        worker_page.start_working(page, self.link)
        self.on_picture("vote", page)
        worker_page.keep_voting(page, lambda text, source: self.theme_of(source) in text.lower())
