"""Work through the crowdworker's page in Chromium, by keyboard, as a worker would."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

_SETTLED = '#work[aria-busy="false"]'


def start_working(page, invitation_url):
    """Open the invitation, pass the instructions, and wait for a group or for word of none."""
    page.goto(invitation_url)
    page.locator(f"#instructions[open], {_SETTLED}").wait_for()
    if page.locator("#instructions").is_visible():
        page.keyboard.press("Enter")
    page.locator(_SETTLED).wait_for()


def status(page):
    """`working`, `waiting`, `finished`, `paused` or `closed`."""
    return page.locator("#work").get_attribute("data-status")


def clip_sources(page):
    sources = page.locator("#clips video").evaluate_all("all => all.map(video => video.src)")
    return [urlsplit(source).path for source in sources]


def assert_clips_play(page):
    """Every clip has a picture, and its clock is seen to move forward."""
    moving = page.locator("#clips video").evaluate_all(
        """all => Promise.all(all.map(video => new Promise(resolve => {
            let before = video.currentTime;
            const look = setInterval(() => {
                if (video.currentTime > before && video.videoWidth > 0) stop(true);
                before = video.currentTime;
            }, 30);
            const stop = (moved) => { clearInterval(look); resolve(moved); };
            setTimeout(stop, 20000, false);
        })))"""
    )
    assert len(moving) >= 2 and all(moving), moving


def and_wait(page, act):
    """Do what answers the group on show, and wait until the page has moved on."""
    answered = page.locator("#work").get_attribute("data-assignment")
    act()
    page.locator(f'{_SETTLED}:not([data-assignment="{answered}"])').wait_for()


def write_captions(page, invitation_url, caption_for, *, most=None):
    """Caption groups until none is left, or `most` are done. Returns the captions, in order.

    `caption_for(sources)` gets the paths of the clips on show, in the members' order. Each ends
    with that video's `clip.playable_file`. Every clip is asserted to play.
    """
    start_working(page, invitation_url)
    written = []
    while status(page) == "working" and len(written) != most:
        assert_clips_play(page)
        written.append(caption_for(clip_sources(page)))
        expect(page.locator("#caption")).to_be_focused()
        page.keyboard.type(written[-1])
        and_wait(page, lambda: page.keyboard.press("Enter"))
    return written
