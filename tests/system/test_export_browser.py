"""The exported page in headless Chromium, with real clicks and keys."""

import os
import shutil

import pytest
from conftest import require
from elf_image import Image
from estimated_profile import COLUMNS, FAR, NEAR, Profile
from export_support import (
    AWKWARD,
    AWKWARD_SHOWN,
    LOADS,
    MAPPED,
    STORES,
    loads_and_stores,
    save_awkward_names,
    two_mappings_of_one_name,
    two_phases,
)
from perf_data import (
    CONTEXT_USER,
    L3_HITM,
    MEMORY_FIELDS,
    PID,
    READ,
    STORE_L1_MISS,
    WRITE,
    Event,
    Recording,
)

pytestmark = pytest.mark.unsanitized
ARROW_DOWN = "\ue015"  # as WebDriver encodes the key
# The browser talks to its driver over a pipe, and can resolve no name.
BROWSER_OPTIONS = [
    "--headless=new",
    "--window-size=1400,1800",
    "--disable-dev-shm-usage",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    require("chromium", "chromedriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    # Chromium has no sandbox for root.
    for option in BROWSER_OPTIONS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, memprof):
        self.browser, self.memprof = browser, memprof

    def open(self, *arguments):
        self.memprof.run("export", "-o", "page.html", *arguments)
        self.browser.get((self.memprof.directory / "page.html").as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        return [found.text for found in self.all(selector)]

    def find(self, selector, text):
        return self.all(selector)[self.texts(selector).index(text)]

    def column(self, table, heading):
        position = self.texts(f"{table} th").index(heading) + 1
        return self.texts(f"{table} td:nth-child({position})")

    def tip_at(self, selector, x, y):
        """x and y run from 0 to 1, from the bottom left."""
        from selenium.webdriver import ActionChains

        [target] = self.all(selector)
        shift = (x - 0.5) * target.size["width"], (0.5 - y) * target.size["height"]
        ActionChains(self.browser, 0).move_to_element_with_offset(target, *shift).perform()
        return self.texts("#tip")[0]


@pytest.fixture
def page(browser, memprof):
    yield Page(browser, memprof)
    assert browser.get_log("browser") == []


@pytest.fixture
def three_files(page):
    recording = Recording()
    for i, (name, latency) in enumerate([("pear", 60), ("apple", 10), ("peach", 30)]):
        recording.mapping(f"/{name}", MAPPED + (i << 20), 4096, protection=READ | WRITE)
        recording.sample(addr=MAPPED + (i << 20), latency=latency)
    page.open("-i", recording.save(page.memprof))
    return page


def test_sorting_and_filtering(three_files):
    page = three_files
    assert page.column("#objects", "Share") == ["60.0%", "30.0%", "10.0%"]
    page.find("#objects th", "Data").click()
    assert page.column("#objects", "Data") == ["apple", "peach", "pear"]
    page.find("#objects th", "Data").click()
    page.all("#filter")[0].send_keys("PEA mapped")
    assert page.column("#objects", "Data") == ["pear", "peach"]
    assert page.texts("#object-count") == ["2 objects, with 90.0% of the cost."]


def test_choosing_by_mouse_and_by_key(three_files):
    page = three_files
    assert page.texts(".summary h2") == ["pear"]
    page.find("#objects td", "peach").click()
    assert page.texts(".summary h2") == ["peach"]
    page.browser.switch_to.active_element.send_keys(ARROW_DOWN)
    assert page.texts(".summary h2") == page.texts("[aria-current=true] .name") == ["apple"]


def test_estimates_are_shown_as_estimates_and_a_mixture_as_none(page, build):
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    page.open("-i", Profile(mcol).access(4, 0, **COLUMNS).ladder().save(page.memprof))
    facts = dict(zip(page.texts(".summary dt"), page.texts(".summary dd")))
    assert (facts["Estimated latency"], facts["Estimated level"]) == ("20 ns", "RAM hit")
    assert (facts["Estimated accesses"], facts["Footprint"]) == ("200 k", "1 GiB")
    assert page.column("#objects", "Level") == ["RAM"]
    assert page.column(".uses", "Pattern") == ["strided, 48,000 B"]
    phases = Profile(mcol).access(4, 0, **NEAR).access(6, 0, **FAR)
    page.open("-i", phases.ladder().save(page.memprof))
    assert page.column("#objects", "Latency") == page.column(".uses", "Latency") == ["mixed"]
    assert page.column("#objects", "Level") == [""]


def test_each_event_has_its_own_layout_heat(page, build):
    page.open("-i", loads_and_stores(build).save(page.memprof))
    assert page.texts("#events button") == [LOADS, STORES]
    assert page.texts(".layout .span") == ["img", "real"]
    assert page.column(".layout", "Member") == ["real", "img"]
    assert page.column(".layout", "Share") == ["78.9%", "21.1%"]
    page.find("#events button", STORES).click()
    assert page.column(".layout", "Share") == ["0.0%", "100.0%"]
    assert page.column(".uses", "Function") == ["mat_column"]
    page.open("-t", "store")
    assert page.texts("#notes p")[0].startswith(STORES)


def test_every_object_of_a_real_recording_opens(page, build):
    page.memprof.record("--source", "faults", "-c", 7, build("types_orders.c"))
    page.open()
    rows = page.all("#objects tbody tr")
    assert len(rows) >= 2
    titles = []
    for row in rows:
        row.click()
        titles += page.texts(".summary h2")
        assert titles[-1].split(" @ ")[0] in row.text.replace("\n", "")
        assert page.texts(".flame button")[0] == "all"
    assert "book @ types_orders.c:45" in titles


def test_switching_from_offsets_to_addresses(page):
    page.open("-i", two_mappings_of_one_name().save(page.memprof))
    assert page.texts(".places span") == ["0x0"]
    page.find(".heat button", "Address").click()
    assert page.texts(".places span")[0] == hex(MAPPED)


def test_the_heat_map_is_painted_where_the_samples_are(page, build):
    page.open("-i", two_phases(build).save(page.memprof))
    is_painted = """const [canvas, x, y] = arguments;
        return canvas.getContext("2d")
            .getImageData(x * canvas.width, (1 - y) * canvas.height, 1, 1).data[3] > 0"""
    [canvas] = page.all("canvas.offset")
    for x, y, expected in (0.25, 0.5, True), (0.75, 0.003, True), (0.75, 0.5, False):
        assert page.browser.execute_script(is_painted, canvas, x, y) == expected
    tips = {page.tip_at("canvas.stride", 0.75, at / 256).split("\n")[0] for at in (72, 74, 76)}
    assert tips - {""} == {"0x48 to 0x4b"}
    assert page.tip_at("canvas.offset", 0.75, 0.5) == ""


def test_the_flame_graph_zooms_and_turns_over(page, build):
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    recording = Recording(Event(fields=MEMORY_FIELDS + " callchain"))
    mcol.map_into(recording)
    main, inside = mcol.instructions("main"), mcol.instructions("mat_column")[10][0]
    [after_call] = [at for (_, text), (at, _) in zip(main, main[1:]) if "<mat_column>" in text]
    for calls, latency in ([inside, after_call], 30), ([after_call], 10):
        chain = recording.words(len(calls) + 1, CONTEXT_USER, *calls)
        recording.sample(ip=calls[0], addr=mcol.address("aa"), latency=latency, callchain=chain)
    page.open("-i", recording.save(page.memprof))

    def place(name):
        root, frame = (page.find(".flame button", each).rect for each in ("all", name))
        return round(frame["width"] / root["width"], 2), frame["y"]

    assert place("mat_column")[0] == 0.75 and place("mat_column")[1] > place("main")[1]
    page.find(".flame button", "mat_column").click()
    assert place("mat_column")[0] == 1
    page.find(".stacks button", "From the access").click()
    page.find(".flame button", "mat_column").click()
    assert place("mat_column")[1] < place("main")[1]


def test_contended_lines(page, build):
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    recording = Recording(Event(), Event(STORES, 0x82D0))
    mcol.map_into(recording)
    for thread in [0, 1] * 20:
        common = dict(
            addr=mcol.address("aa") + 8 * thread, tid=recording.pack("II", PID, 7 + thread)
        )
        recording.sample(0, latency=200, data_src=L3_HITM, **common)
        recording.sample(1, data_src=STORE_L1_MISS, **common)
    page.open("-i", recording.save(page.memprof))
    page.find("#lines td", "false sharing").click()
    places = zip(page.column(".accesses", "Thread"), page.column(".accesses", "Data"))
    assert set(places) == {("7", "aa[0].real"), ("8", "aa[0].img")}
    assert set(page.texts(".accesses .span")) == {"real", "img"}


def test_a_writer_that_only_a_watchpoint_saw(page, build):
    mcol, recording = Image(build("mcol.c", "gcc", "-O0 -g")), Recording(Event())
    mcol.map_into(recording)
    for tick in range(20):
        recording.sample(time=2 * 10**9 + tick * 1000, latency=200, addr=mcol.address("aa"))
    recording.watched_write(2 * 10**9 + 500, mcol.address("aa") + 8, 7, PID, count=9)
    page.open("-i", recording.save(page.memprof))
    page.find("#lines td", "false sharing").click()
    writes = zip(page.column(".accesses", "Data"), page.column(".accesses", "Watched"))
    assert set(writes) == {("aa[0].real", ""), ("aa[0].img", "9")}
    assert set(page.texts(".accesses .span")) == {"real", "img"}


def test_names_are_shown_as_text(page):
    save_awkward_names(page.memprof)
    page.open()
    assert page.texts("#notes p")[0].startswith(AWKWARD_SHOWN + ": 1 sample")
    assert page.texts(".summary h2") == [AWKWARD_SHOWN.split("/")[-1]]
    assert not page.all("img")


def test_a_recording_s_notes_are_shown_as_text(page):
    page.open("-i", Recording().notes(AWKWARD, "second").save(page.memprof))
    assert page.texts("#recording-notes p") == [f"Note: {AWKWARD_SHOWN}.", "Note: second."]
    assert not page.all("img")


def test_a_page_with_nothing_to_show(page):
    page.open("-i", Recording().save(page.memprof))
    assert page.texts("#notes") == ["There are no samples."]
    save_awkward_names(page.memprof)
    page.open("--pid", "1")
    assert page.texts("#object-count") == ["0 objects, with 0.0% of the cost."]
