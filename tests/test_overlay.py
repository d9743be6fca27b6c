"""The overlay in real browsers. Some run in Firefox too, and with `BROWSERS=firefox` nearly all."""

import os
import re
import signal
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from streamspot import watch
from streamspot.geometry import quads_of
from streamspot.outputs.files.labels import LabelLayout
from streamspot.outputs.web import viewer
from testbed.cameras import certificate, mjpeg_camera
from testbed.links import Link
from testbed.processes import PATIENCE, free_port, running, wait_until
from testbed.scenes import drifting, sign, write_video
from tests.browser import launched
from tests.https_proxy import https_proxy
from tests.scripted_run import ScriptedRun, box

expect.set_options(timeout=1000 * PATIENCE)

CHOSEN = os.environ.get("BROWSERS", "").split()
in_chromium = pytest.mark.parametrize("browser", CHOSEN or ["chromium"], indirect=True)
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
in_both = pytest.mark.parametrize("browser", CHOSEN or ["chromium", "firefox"], indirect=True)

# Notes on each canvas what was drawn since its last picture, in its CSS pixels.
NOTE_DRAWING = """
const context = CanvasRenderingContext2D.prototype;
for (const name of ["drawImage", "fillText", "fillRect", "roundRect", "lineTo"]) {
    const original = context[name];
    context[name] = function (...given) {
        if (name === "drawImage")
            this.canvas.drawn = { fillText: [], fillRect: [], roundRect: [], lineTo: [] };
        else this.canvas.drawn[name].push(given);
        return original.apply(this, given);
    };
}"""
# Notes each text that an element has had, and when.
NOTE_TEXTS = """element => {
    element.texts = [[element.textContent, Date.now()]];
    const note = () => element.texts.push([element.textContent, Date.now()]);
    new MutationObserver(note).observe(element, { childList: true });
}"""


@pytest.fixture(scope="module")
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser):
    size, complaints = {"width": 1280, "height": 720}, []
    page = browser.new_page(viewport=size, timezone_id="Asia/Tokyo", ignore_https_errors=True)
    page.add_init_script(NOTE_DRAWING)
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("dialog", lambda dialog: complaints.append(dialog))
    yield page
    page.close()
    # Firefox counts a dropped WebSocket as an error of the page.
    assert not [each for each in complaints if "connection to ws" not in str(each)]


def drawn(page, call, panel=0):
    return page.locator("canvas").nth(panel).evaluate(f"canvas => canvas.drawn?.{call} ?? []")


def labels(page, panel=0):
    return [text for text, *_ in drawn(page, "fillText", panel)]


def found(page, query, texts):
    page.fill("#search", query)
    expect(page.locator("#events .text")).to_have_text(texts)


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@in_both
def test_a_row_has_its_crop_time_and_state_and_is_updated_in_place(page):
    then = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC).timestamp()
    rows = page.locator("#events li")
    with ScriptedRun("front", "back") as run:
        run.show("front", "STOP", at=then)
        run.show("back", "STOP", at=then + 44, picture=None)  # as when the output is behind
        run.show("back", "STOP", at=then + 45)
        page.goto(run.url)
        expect(rows.locator("time")).to_have_text([re.compile("14:06:51"), re.compile("14:06:07")])
        expect(rows.locator(".status")).to_have_text(["in view"] * 2)
        crops = "images => images.every(image => image.naturalWidth > 2 * image.naturalHeight)"
        wait_until(lambda: rows.locator("img").evaluate_all(crops))
        row = rows.last.element_handle()
        run.change("front", "STOP", "GO")
        run.show("front", at=then + 9)
        expect(rows.locator(".status")).to_have_text(["in view", "gone"])
        assert all(part in row.inner_text() for part in ("GO", "was STOP", "for 9 s", "gone"))

        page.click("#pause")
        run.show("back", "EXIT")
        expect(page.locator("#pause")).to_have_text("Resume (1 new)")
        expect(rows.locator(".status")).to_have_text(["in view", "gone"])
        page.click("#pause")
        expect(rows.locator(".text")).to_have_text(["EXIT", "STOP", "GO"])


@in_chromium
def test_a_search_matches_the_text_and_a_camera_is_a_filter(page):
    with ScriptedRun("shredder", "gate", "back yard") as run:
        run.show("shredder", "Café", "STOP", "Straße", "Łódź")
        run.show("gate", "NO", "ENTRY", line="NO ENTRY")
        run.show("back yard", "Stop", "Gate 3", "RED")
        page.goto(run.url)
        for query, texts in {
            "red": ["RED"],
            "cafe": ["Café"],
            "STRASSE": ["Straße"],
            "lodz": ["Łódź"],
            "stóp": ["Stop", "STOP"],
            "stop shredder": ["STOP"],
            "back yard stop": ["Stop"],
            "gate": ["Gate 3"],
            "back yard": ["RED", "Gate 3", "Stop"],
            "no entry": ["ENTRY", "NO"],
            "entry": ["ENTRY"],
            "in view": [],
        }.items():
            found(page, query, texts)
        expect(page.locator("#summary")).to_have_text(re.compile(r"no matches since .*\d\d:\d\d"))
        page.select_option("#camera", "shredder")
        found(page, "stop", ["STOP"])
        expect(page.locator("#summary")).to_contain_text("1 match since")


@in_chromium
def test_results_outlast_busy_cameras_and_a_restart(page):
    summary, later = page.locator("#summary"), time.time() + 3600
    with ScriptedRun("front", "busy") as run:
        run.show("front", "STOP")
        run.show("front", "Hotel")
        page.goto(run.url)
        found(page, "stop", ["STOP"])
        before = summary.inner_text()
        page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
        for batch in range(52):
            run.show("busy", *(f"w{batch}-{n}" for n in range(100)), at=later, picture=None)
            wait_until(lambda: not any(tab.rows for tab in run.server._viewer._tabs.values()))
        run.show("busy", "STOP 2")
        expect(page.locator("#events .text")).to_have_text(["STOP 2", "STOP"])
        run.health["front"].ended()
        expect(summary).to_have_text(before.replace("1 match", "2 matches"))
    expect(page.locator("#notice")).to_contain_text("The run finished at")
    with ScriptedRun("front", port=run.port) as run:
        run.show("front", "STOP 3")
        expect(page.locator("#events .status")).to_have_text(["in view", "unknown", "gone"])
        expect(page.locator("section h2")).to_have_text(["front"])
        assert page.locator("#events img").last.evaluate("image => image.naturalWidth")
        found(page, "w0-", [])
        assert summary.inner_text().partition("since")[2] != before.partition("since")[2]


@in_chromium
def test_a_new_tab_finds_what_has_been_in_view_for_long(page, monkeypatch):
    monkeypatch.setattr("streamspot.outputs.web.sightings.KEPT_LOST", 250)
    with ScriptedRun("front", "busy") as run:
        run.show("front", "Hotel")
        run.show("busy", *(f"w{n}" for n in range(300)), picture=None)
        run.show("busy")
        page.goto(run.url)
        expect(page.locator("#summary")).to_contain_text("251 sightings")
        expect(page.locator("#events .text").last).to_have_text("Hotel")
        page.click("#more")
        expect(page.locator("#events li")).to_have_count(251)
        found(page, "hotel", ["Hotel"])


@in_chromium
def test_a_silent_link_shows_within_three_seconds_and_is_replaced(page):
    connection = page.locator("#connection")
    with ScriptedRun("front") as run, Link(run.port) as link:
        run.show("front", "STOP")
        page.goto(f"http://127.0.0.1:{link.port}")
        wait_until(lambda: labels(page))
        connection.evaluate(NOTE_TEXTS)
        with link.silence():
            began = time.time()
            expect(connection).to_have_text("disconnected")
            assert connection.evaluate("element => element.texts[1][1]") / 1000 - began < 3
            expect(page.locator(".state, .status")).to_have_text(["unknown"] * 2)
            assert not labels(page) and "fps" not in page.inner_text("section")
        expect(page.locator(".state, .status")).to_have_text(["live", "in view"])


@in_chromium
def test_a_run_from_its_start_to_its_stop_says_what_each_source_does(page, rtsp, clip, tmp_path):
    port, states, causes = free_port(), page.locator(".state"), page.locator(".cause")
    with ExitStack() as stack:
        slow = stack.enter_context(mjpeg_camera([sign("NO ENTRY")], 1 / 2.3))
        sources = [clip, rtsp.url("locked/door", "viewer:hunter2@"), rtsp.url("typo"), slow]
        options = ["--view", "--port", port, "--unit", "sign"]
        process = stack.enter_context(running("run", *sources, *options))
        wait_until(lambda: "overlay" in "".join(process.log))
        page.goto(f"http://127.0.0.1:{port}")
        states.last.evaluate(NOTE_TEXTS)
        expect(states).to_have_text(["ended", "failed", "stalled", "live"])
        expect(causes).to_contain_text(["has ended", "password is wrong", "typo: ", ""])
        assert "hunter2" not in page.content() and not drawn(page, "lineTo")
        expect(page.locator("#events li", has_text="EXIT")).to_contain_text("video ended")
        wait_until(lambda: labels(page, 3) == ["NO ENTRY"])
        expect(page.locator(".figures").last).to_contain_text("0.4 fps")
        assert "stalled" not in dict(states.last.evaluate("element => element.texts"))

        process.send_signal(signal.SIGSTOP)
        expect(page.locator("#connection")).to_have_text("disconnected")
        expect(states).to_have_text(["ended", "failed", "unknown", "unknown"])
        process.send_signal(signal.SIGCONT)
        expect(page.locator("#connection")).to_have_text("connected")
        process.terminate()
        expect(page.locator("#notice")).to_contain_text("The run was stopped at")
        expect(page.locator("#events .status", has_text="in view")).to_have_count(0)


@in_chromium
def test_a_run_shows_its_zone_and_a_looped_sign_gets_a_new_row_at_the_cut(page, tmp_path):
    clip = write_video(tmp_path / "a.mp4", [sign("Spaces")] * 20 + [sign("Spaces") // 2] * 2)
    port, options = free_port(), {"unit": "sign", "zones": [(0.1, 0.1, 0.9, 0.9)]}
    with watch(clip, view=True, port=port, realtime=True, loop=True, **options):
        page.goto(f"http://127.0.0.1:{port}")
        wait_until(lambda: drawn(page, "fillRect"))
        expect(page.locator("#events li").nth(1)).to_contain_text("gone at a cut")


@in_chromium
def test_a_first_start_and_a_tab_too_many_say_what_is_going_on(page, browser, monkeypatch):
    monkeypatch.setattr(viewer, "MAX_TABS", 1)
    with ScriptedRun("front") as run:
        first = browser.new_page()
        first.goto(run.url)
        expect(first.locator(".cause")).to_contain_text("Loading the model")
        page.goto(run.url)
        expect(page.locator("#notice")).to_contain_text("tabs are watching, which is the limit")
        first.close()
        expect(page.locator(".state")).to_have_text("starting")
        expect(page.locator("#notice")).to_be_hidden()


@in_both
def test_a_phone_gets_full_width_and_a_click_or_key_enlarges(page):
    long = "the camera over the northern approach road, " * 3 + "lane four"
    videos = page.locator("canvas")

    def widths():
        return videos.evaluate_all("all => all.map(canvas => canvas.clientWidth)")

    with ScriptedRun("front", long, "back") as run:
        for name in run.health:
            run.show(name, long)
        page.goto(run.url)
        wait_until(lambda: len(widths()) == 3 and all(400 < width < 500 for width in widths()))
        videos.nth(1).click()
        wait_until(lambda: widths()[1] > 1100)
        page.keyboard.press("3")
        wait_until(lambda: widths()[1] < 500 and widths()[2] > 1100)
        page.keyboard.press("Escape")
        wait_until(lambda: max(widths()) < 500)

        page.set_viewport_size({"width": 390, "height": 844})
        wait_until(lambda: widths() == [page.evaluate("document.body.clientWidth")] * 3)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        for name in (page.locator("h2").nth(1), page.locator(".text").first):
            expect(name).to_have_attribute("title", long)
            expect(name).to_have_css("text-overflow", "ellipsis")
            assert name.evaluate("name => name.scrollWidth > name.clientWidth")
        assert labels(page)[0].endswith("…")


@in_chromium
def test_labels_cover_neither_words_nor_each_other_as_in_recordings(page):
    """Lines of words with no room between them, and then seeded scenes of turned words."""
    rectangles = [(x, y, x + 68, y + 22) for x in range(180, 460, 70) for y in range(120, 240, 24)]
    with ScriptedRun("books") as run:
        run.show("books", *((f"word{n}", box(*each)) for n, each in enumerate(rectangles)))
        page.goto(run.url)
        for width, least in ((1280, 20), (390, 14)):
            page.set_viewport_size({"width": width, "height": 720})
            wait_until(lambda width=width: 0.6 < canvas_width(page) / width <= 1 and labels(page))
            words = np.array(rectangles) * canvas_width(page) / 640
            tags = [(x, y, x + w, y + h) for x, y, w, h, _ in drawn(page, "roundRect")]
            assert len(tags) >= least
            assert not any(overlap(tag, word) for tag in tags for word in words)
            assert not any(overlap(*pair) for pair in combinations(tags, 2))

        chance, layout, frames, expected = np.random.default_rng(0), LabelLayout(), [], []
        boxes = chance.uniform((0, 0, 20, 10, -1), (640, 360, 90, 30, 1), (40, 5))
        for _ in range(20):
            boxes[:, :2] += chance.normal(0, 4, (40, 2))
            ids = chance.permutation(40)[:35]
            frame = ids.tolist(), quads_of(boxes[ids]).astype(float), (ids + 30).tolist()
            expected += [label or [-1] * 4 for label in layout.place(*frame, 14, (640, 360))]
            frames.append([frame[0], frame[1].tolist(), frame[2]])
        place = """async frames => {
            const layout = new (await import(location + "page/labels.js")).LabelLayout();
            return frames.flatMap(frame => layout.place(...frame, 14, [640, 360]));
        }"""
        placed = [label or [-1] * 4 for label in page.evaluate(place, frames)]
        np.testing.assert_allclose(placed, expected, atol=1e-6)


def canvas_width(page):
    return page.locator("canvas").bounding_box()["width"]


@in_both
def test_zones_are_drawn_and_a_drag_gives_one_to_copy(page):
    with ScriptedRun("front", zones=[(0.5, 0, 1, 0.5)], ignore=[(0, 180, 160, 360)]) as run:
        run.show("front", "STOP")
        page.goto(run.url)
        areas = wait_until(lambda: drawn(page, "fillRect"))
        x, y, width, height = (
            page.locator("canvas").bounding_box()[key] for key in ("x", "y", "width", "height")
        )
        fractions = np.divide(areas, [width, height] * 2)
        np.testing.assert_allclose(fractions, [[0, 0.5, 0.25, 0.5], [0.5, 0, 0.5, 0.5]], atol=0.01)
        page.mouse.move(x + 0.75 * width, y + 0.6 * height)
        page.mouse.down()
        page.mouse.move(x + 0.25 * width, y - 10, steps=2)
        page.mouse.up()
        value = page.input_value(".zone input")
        edges = [float(edge) for edge in value.removeprefix("--zone ").split(",")]
        assert edges == pytest.approx([0.25, 0, 0.75, 0.6], abs=0.005)
        expect(page.locator(".large")).to_have_count(0)
        page.get_by_text("Copy", exact=True).click()
        page.focus("#search")
        page.keyboard.press("Control+v")
        expect(page.locator("#search")).to_have_value(value)


@in_both
def test_the_page_works_behind_an_https_proxy(page, tmp_path):
    own = certificate(tmp_path)
    with ScriptedRun("front") as run:
        run.show("front", "STOP")
        for keeps_host, folder in ((True, "/"), (False, "/cameras/")):
            with https_proxy(run.port, own, keeps_host, folder) as port:
                page.goto(f"https://gate.localhost:{port}{folder}")
                wait_until(lambda: labels(page) == ["STOP"])


@only_chromium
def test_a_rebound_name_and_another_origin_see_nothing(page):
    reach = """async url => [
        await fetch(`${url}admit`).then(() => "read", () => "refused"),
        await new Promise(resolve => {
            const socket = new WebSocket(`${url.replace("http", "ws")}live`);
            socket.onopen = socket.onerror = event => resolve(event.type);
        }),
    ]"""
    with ScriptedRun("front") as run:
        assert page.goto(f"http://rebound.invalid:{run.port}/admit").status == 403
        assert page.evaluate(reach, f"http://rebound.invalid:{run.port}/")[1] == "error"
        assert page.evaluate(reach, run.url) == ["refused", "error"]


@in_chromium
def test_boxes_sit_on_their_words_markup_stays_text_and_nothing_else_is_loaded(page):
    text, requests = "<img src=x onerror=alert(1)><script>alert(2)</script>", []
    page.on("request", lambda request: requests.append(request.url))
    with ScriptedRun("<b>", "<i>") as run:
        run.show("<b>", (text, quad := box(100, 150, 620, 210)), line=f"{text} x")
        page.goto(run.url)
        expect(page.locator("#events .text")).to_have_text(text)
        assert page.locator("img[src=x], body script, b, i").count() == 0
        corners = wait_until(lambda: drawn(page, "lineTo"))[-4:]
        width = page.locator("canvas").first.bounding_box()["width"]
        np.testing.assert_allclose(np.array(corners) * 640 / width, quad, atol=1)
    assert all(request.startswith((run.url, "data:")) for request in requests)


@only_chromium  # Firefox has no H.264 decoder of its own
def test_a_browser_plays_the_recording(page, tmp_path):
    frames = drifting("EXIT", size=(641, 361))
    source = write_video(tmp_path / "odd.mp4", frames, pixels="yuv444p", sound=True)
    list(watch(source, record=tmp_path / "out.mp4"))
    (tmp_path / "play.html").write_text('<video src="out.mp4" muted autoplay></video>')
    page.goto((tmp_path / "play.html").as_uri())
    wait_until(lambda: page.evaluate("document.querySelector('video').ended"))
    played = page.eval_on_selector("video", "video => [video.videoWidth, video.currentTime]")
    assert played == pytest.approx([642, 1], abs=0.1)
