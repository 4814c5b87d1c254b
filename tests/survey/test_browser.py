"""The pages in Chromium, at a phone's size and a desktop's."""

import shutil
import wave
from contextlib import ExitStack

import pandas as pd
import pytest

driver = pytest.importorskip("playwright.sync_api")
expect = driver.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture
def visit(launch):
    """Return a function that opens a link. A script error or a refused resource fails a test."""

    def visit(link, device):
        page = stack.enter_context(browser.new_context(**device)).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.clock.install()
        page.goto(link)
        return page

    faults = []
    expect.set_options(timeout=30_000)
    with driver.sync_playwright() as playwright, ExitStack() as stack:
        browser = stack.enter_context(playwright.chromium.launch(executable_path=CHROMIUM))
        yield visit
    assert faults == []


def reach(page, heading):
    """Wait for a screen, and then for as long as a person takes to read it."""
    expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
    page.clock.fast_forward(1_000)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def names(page):
    return page.locator("h2 bdi").all_text_contents()


def fits(page):
    width = page.viewport_size["width"]
    return page.evaluate("() => document.documentElement.scrollWidth") <= width


def test_on_a_phone_double_taps_and_lost_connections_lose_nothing(launch, flats, visit):
    survey = launch(flats, answers="ties")
    page = visit(survey.link, PHONE)
    reach(page, "Which do you prefer?")
    button(page, "Start").tap()
    reach(page, "1 of 4")
    expect(button(page, "Equal")).to_be_in_viewport(ratio=1)
    assert fits(page)

    given = [(*names(page), -1)]
    page.clock.pause_at(page.evaluate("() => Date.now()") / 1_000 + 60)
    page.get_by_role("region", name="Option B").tap()
    expect(page.locator("h1")).to_contain_text("2 of 4")
    page.get_by_role("region", name="Option B").tap()
    page.clock.resume()
    reach(page, "2 of 4")

    # The answer arrives, but its acknowledgement does not.
    given.append((*names(page), 0))
    page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Equal").tap()
    reach(page, "3 of 4")

    # The answer does not arrive before the page is reloaded.
    given.append((*names(page), 1))
    page.route("**/answer", lambda route: route.abort())
    button(page, "A").tap()
    expect(page.get_by_role("status")).to_contain_text("Your answer is kept")
    page.goto("about:blank")
    page.unroute("**/answer")
    page.go_back()
    reach(page, "4 of 4")
    assert [row[1:] for row in survey.stored()] == given


def test_on_a_desktop_keys_answer_and_the_organiser_downloads(launch, flats, visit):
    survey = launch(flats, answers="grades", questions=2)
    page = visit(survey.organiser.invite("ann"), DESKTOP)
    page.wait_for_url(survey.link)
    for heading, key in [("Which", "Tab"), ("Which", "Enter"), ("1 of 2", "5"), ("2 of 2", "u")]:
        reach(page, heading)
        page.keyboard.press(key)
    for heading, key in [("1 of 2", "1"), ("2 of 2", "ArrowRight")]:
        reach(page, heading)
        expect(page.locator("h1")).to_be_focused()
        page.keyboard.press(key)
    reach(page, "Thank you")

    page, sent = visit("about:blank", DESKTOP), []
    page.on("request", lambda request: sent.append(request.headers.get("referer", "")))
    page.goto(survey.secret_link)
    expect(page.get_by_role("row", name="ann")).to_contain_text("2 of 2")
    assert "#" not in page.url and not any(sent)
    page.reload()
    with page.expect_download() as download:
        button(page, "Download answers").click()
    table = pd.read_csv(download.value.path())
    assert table[["user", "outcome"]].to_numpy().tolist() == [["ann", "a by far"], ["ann", "b"]]
    assert (table["seconds_to_answer"] >= 1).all()


def test_media_play_and_a_broken_file_cannot_be_judged(launch, visit, tmp_path):
    for name in "xyz":
        (tmp_path / f"{name}.svg").write_text(
            '<svg xmlns="http://www.w3.org/2000/svg" width="2000" height="900">'
            "<script>document.documentElement.id = 'ran'</script></svg>"
        )
        with wave.open(str(tmp_path / f"{name}.wav"), "wb") as sound:
            sound.setparams((1, 1, 8_000, 0, "NONE", ""))
            sound.writeframes(bytes(16_000))
    table = pd.DataFrame({kind: [f"{name}.{kind}" for name in "xyz"] for kind in ("svg", "wav")})
    survey = launch(table, questions=2)
    page = visit(survey.link, PHONE)
    reach(page, "Which")
    page.route("**/media/*", lambda route: route.abort())
    button(page, "Start").tap()
    expect(page.get_by_role("alert")).to_be_visible()
    reach(page, "1 of 2")
    button(page, "A").tap()
    page.unroute("**/media/*")
    button(page, "Skip this question").tap()
    reach(page, "2 of 2")
    expect(page.locator("audio").first).to_have_js_property("duration", 2)
    expect(page.get_by_alt_text("Image B")).to_have_js_property("naturalWidth", 2000)
    assert fits(page)
    assert [row[-1] for row in survey.stored()] == [None]
    assert survey.organiser.call("answers.csv").body.count(b"\n") == 1

    page.goto(survey.link + page.get_by_alt_text("Image B").get_attribute("src"))
    assert page.locator("svg").get_attribute("id") is None
