"""The exported page in headless Chromium, with real clicks and keys."""

import functools
import os
import re
import shutil
from pathlib import Path

import pytest
from browser_support import ARROW_DOWN, ARROW_UP, END, ENTER, ESCAPE, HOME, LAPTOP, PHONE, TAB, Page
from conftest import Memprof, needs_x86_64, require, wait_until
from elf_image import Image
from estimated_profile import COLUMNS, FAR, NEAR, Profile
from export_support import (
    AWKWARD,
    AWKWARD_SHOWN,
    LOADS,
    LONG_NAME,
    MAPPED,
    STORES,
    crowd,
    loads_and_stores,
    save_awkward_names,
    shop,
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
    timer_event,
)

pytestmark = [pytest.mark.unsanitized, needs_x86_64]
PARCELS = "item @ parcels"
# The browser talks to its driver over a pipe, and can resolve no name.
BROWSER_OPTIONS = [
    "--headless=new",
    "--window-size=1280,800",
    "--disable-dev-shm-usage",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # Its own interface, an emulated GPU and keeping each page that was left take much of its time.
    "--kiosk",
    "--disable-gpu",
    "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI",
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


@pytest.fixture
def page(browser, memprof):
    yield Page(browser, memprof)
    assert browser.get_log("browser") == []


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def screen(request, browser):
    yield Page(browser, None, request.param)
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def urls(tmp_path_factory, build):
    """Gives the pages that several tests share. Each is exported when it is first asked for."""

    @functools.cache
    def url_of(name):
        memprof, options = Memprof(tmp_path_factory.mktemp(name)), []
        if name == "map":
            memprof.record("-F", 4000, build("export_map.cpp", "g++"))
        elif name == "columns":
            advised_columns(build).save(memprof)
        else:
            (crowd(3000, 6000) if name == "crowd" else shop(build)).save(memprof)
            options = ["--tid", 7] if name == "one_thread" else []
        memprof.run("export", "-o", "page.html", *options)
        return (memprof.directory / "page.html").as_uri()

    return url_of


@pytest.fixture
def shop_page(screen, urls):
    screen.visit(urls("shop"))
    return screen


def advised_columns(build):
    """Every access of mcol's inner loop is said to walk down the columns of `aa`."""
    mcol = Image(build("mcol.c", "gcc", "-O2 -g -fno-inline"))
    profile = Profile(mcol)
    for at, text in mcol.instructions("mat_column"):
        if re.search(r"\(%r(?!ip|sp)", text) and not re.search("lea|nop", text):
            profile.access(20, at - profile.code, **COLUMNS)
    return profile.ladder()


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
    assert page.column("#objects", "Overhead") == ["60.0%", "30.0%", "10.0%"]
    page.find("#objects th button", "Data").click()
    assert page.column("#objects", "Data") == ["apple", "peach", "pear"]
    page.find("#objects th button", "Data").click()
    page.all("#filter")[0].send_keys("PEA mapped")
    assert page.column("#objects", "Data") == ["pear", "peach"]
    assert page.texts("#object-count") == ["2 objects, with 90.0% of the cost."]


def test_choosing_by_mouse_and_by_key(three_files):
    page = three_files
    assert page.texts(".summary h2") == ["pear"]
    page.find("#objects .name", "peach").click()
    assert page.texts(".summary h2") == ["peach"]
    page.browser.switch_to.active_element.send_keys(ARROW_DOWN)
    assert page.texts(".summary h2") == page.texts("[aria-current=true] .name") == ["apple"]


def test_estimates_are_shown_as_estimates_and_a_mixture_as_none(page, build):
    mcol = Image(build("mcol.c", "gcc", "-O0 -g"))
    page.open("-i", Profile(mcol).access(4, 0, **COLUMNS).ladder().save(page.memprof))
    facts = page.facts()
    assert (facts["Mean Lat (estimated)"], facts["Level (estimated)"]) == ("20 ns", "RAM")
    assert (facts["Accesses (estimated)"], facts["Footprint"]) == ("200 k", "1.07 GB")
    assert page.column("#objects", "Level") == ["RAM"]
    assert page.column(".uses", "Pattern") == ["strided, 48,000 B"]
    phases = Profile(mcol).access(4, 0, **NEAR).access(6, 0, **FAR)
    page.open("-i", phases.ladder().save(page.memprof))
    assert page.column("#objects", "Mean Lat") == page.column(".uses", "Mean Lat") == ["mixed"]
    assert page.column("#objects", "Level") == [""]


def test_each_event_has_its_own_layout_heat(page, build):
    page.open("-i", loads_and_stores(build).save(page.memprof))
    assert page.texts("#events button") == [LOADS, STORES]
    assert page.texts(".layout .span") == ["img", "real"]
    assert page.column(".layout", "Member") == ["real", "img"]
    assert page.column(".layout", "Share") == ["78.9%", "21.1%"]
    page.find("#events button", STORES).click()
    assert page.column(".layout", "Share") == ["0.0%", "100.0%"]
    assert page.column(".uses", "Symbol") == ["mat_column"]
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
        assert page.texts(".flame button")[0] == "all"
    assert titles == page.column("#objects", "Data")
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
    [stride] = page.all("canvas.stride")
    tips = {page.tip_at(stride, 0.75, at / 256).split("\n")[0] for at in (72, 74, 76)}
    assert tips - {""} == {"0x48 to 0x4b"}
    assert page.tip_at(canvas, 0.75, 0.5) == ""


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
    page.find("#lines .word", "false sharing").click()
    places = zip(page.column(".accesses", "Tid"), page.column(".accesses", "Data"))
    assert set(places) == {("7", "aa[0].real"), ("8", "aa[0].img")}
    assert set(page.texts(".accesses .span")) == {"real", "img"}


def test_a_writer_that_only_a_watchpoint_saw(page, build):
    mcol, recording = Image(build("mcol.c", "gcc", "-O0 -g")), Recording(Event())
    mcol.map_into(recording)
    for tick in range(20):
        recording.sample(time=2 * 10**9 + tick * 1000, latency=200, addr=mcol.address("aa"))
    recording.watched_write(2 * 10**9 + 500, mcol.address("aa") + 8, 7, PID, count=9)
    page.open("-i", recording.save(page.memprof))
    page.find("#lines .word", "false sharing").click()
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


def test_hardware_s_levels_and_latencies(shop_page):
    page = shop_page
    assert any(text.startswith("Cost by level: RAM hit") for text in page.texts("#notes p"))
    assert page.column("#objects", "Mean Lat")[0] == page.facts()["Mean Lat"] == "159 cycles"
    assert page.column("#objects", "Level")[0] == page.facts()["Level"] == "RAM hit"
    assert page.texts(".levels span") == ["RAM hit 74.0%", "L1 hit 26.0%"]
    bars = dict(zip(page.texts(".histogram .bound"), page.texts(".histogram .bar")))
    assert bars == {"5": "", "10": "", "20": "", "50": "", "100": "26.0%", "200": "74.0%"}
    tip = page.tip_at(page.find(".bar", "74.0%"))
    assert tip.startswith("200-500 cycles\nRAM hit: 37 samples")
    slowest = list(zip(*(page.column("#slowest", title) for title in ("Latency", "Level", "Data"))))
    assert slowest[:2] == [("700 cycles", "RAM hit", "ghost"), ("600 cycles", "L1 hit", PARCELS)]
    page.choose("#slowest .number", "700 cycles")
    assert page.title() == "ghost"


def test_an_object_s_estimates_pattern_and_advice(screen, urls):
    screen.visit(urls("columns"))
    assert screen.texts(".latency h2") == ["Cost by latency (estimated)"]
    assert screen.texts(".histogram .bound")[-2:] == ["20", "50 ns"]
    assert screen.texts("#objects .word, #objects .badge") == ["advice", "RAM", "strided"]
    assert "walks aa by columns" in screen.texts(".summary .advice")[0]
    assert not screen.all("#notes .advice") and not screen.cut_text()


def test_why_names_are_missing(shop_page):
    page = shop_page
    assert any("binary_missing" in text for text in page.texts("#notes p"))
    if page.is_phone:
        page.press(page.all("#warnings summary")[0])
    assert any("/gone/program is missing" in text for text in page.texts("#warnings p"))


def test_the_page_opens_on_its_top_row_which_is_data(page):
    recording = Recording(timer_event())
    recording.mapping("/table", MAPPED, 4096, protection=READ | WRITE)
    for count, address in (5, None), (3, 0x5000), (2, MAPPED):
        recording.timer_samples(count, 0x1000, address)
    page.open("-i", recording.save(page.memprof))
    assert page.column("#objects", "Data") == [page.title(), "table"]
    assert page.title() == "(in no known mapping)"
    page.choose("#not-data button", "(no memory access) 50.0%")
    assert page.title() == "(no memory access)"


def test_no_name_is_cut(shop_page):
    page = shop_page
    assert LONG_NAME in page.column("#objects", "Data")
    members = {"balance", "credit_limit", "transactions"}
    assert members < set(page.column(".layout", "Member"))
    assert {f"_M_storage.second.{name}" for name in members} < set(page.column(".uses", "Member"))
    assert not page.cut_text()


def test_the_chosen_object_s_detail_comes_into_sight(shop_page):
    page = shop_page
    page.run("scrollTo(0, 10000)")
    page.choose("#objects .name", PARCELS)
    assert page.title() == PARCELS and page.is_in_sight(".summary h2")
    if page.is_phone:
        page.press(page.all("#back")[0])
        assert page.is_in_sight("#objects [aria-current=true]")


def test_a_map_node_s_value_is_drawn_warm_and_has_its_tip(shop_page):
    page = shop_page
    script = "return Number(arguments[0].style.getPropertyValue('--strength'))"
    spans = {name: page.find(".layout .span", name) for name in ("name", "balance", "_M_left")}
    cold, warm, hot = (page.run(script, span) for span in spans.values())
    assert cold == 0 and 0.3 < warm < hot
    assert "_M_storage.second.balance: long\n8 bytes at 40" in page.tip_at(spans["balance"])


def test_the_heat_map_paints_all_bytes_of_an_access(shop_page):
    """The first samples are on 8 bytes at offset 16, of the node's 104."""
    [canvas] = shop_page.all("canvas.offset")
    script = """const [canvas] = arguments, {width, height} = canvas;
        return [14, 18, 22, 26].map(byte => canvas.getContext("2d")
            .getImageData(width / 10, height - byte / 104 * height, 1, 1).data[3] > 0)"""
    assert shop_page.run(script, canvas) == [False, True, True, False]
    assert shop_page.tip_at(canvas, 0.1, 22 / 104).startswith("0x14 to 0x17")


def test_the_filter_finds_every_type_and_what_is_copied_from_the_list(shop_page):
    page = shop_page
    rows, types = page.texts("#objects tbody tr"), page.column("#objects", "Type")
    assert types[1] == "Parcel +1"
    assert page.filter("coupon") == [PARCELS] == [page.title()]
    assert page.column("#objects", "Type") == ["Coupon +1"]
    assert page.filter(" ".join(rows[0].split())) == ["node"]
    assert page.filter(types[1]) == [PARCELS]


def test_a_real_map_is_found_by_its_name_and_cites_the_user_s_line(screen, urls):
    screen.visit(urls("map"))
    assert screen.filter("std::map")[0] == screen.title()
    assert screen.title().endswith("export_map.cpp:39")
    lines = set(zip(screen.column(".uses", "Source Line"), screen.column(".uses", "Source")))
    search = "found += accounts.find(i * 7919 % 20011) != accounts.end(); // </script><img>"
    assert ("export_map.cpp:42", search) in lines and not screen.all("img")
    assert not screen.cut_text()


def test_a_link_has_the_filter_the_choice_and_the_zoom_and_back_undoes_them(shop_page):
    page = shop_page

    def view():
        box = page.run("return document.getElementById('filter').value")
        return box, page.column("#objects", "Data"), page.title(), page.texts(".flame .above")

    page.filter("hit r")
    page.choose("#objects .name", PARCELS)
    before = view()
    page.choose(".flame button", "redeem")
    page.filter("coupon")
    after = view()
    assert after == ("coupon", [PARCELS], PARCELS, ["main", "(unreliable)", "all"])
    wait_until(lambda: "coupon" in page.browser.current_url)
    link = page.browser.current_url
    page.browser.back()
    assert view() == before and len(before[1]) > 1
    page.visit(link)
    assert view() == after and page.is_in_sight(".summary h2")
    page.visit(link.split("#")[0] + "#object=99999&zoom=length&event=-1&type=9&stacks=2&line=x")
    assert page.title() == "node"


def test_a_contended_line_has_the_terminal_s_counts_and_words(shop_page):
    page = shop_page
    titles = "HitM", "Remote", "Peer"
    assert [page.column("#lines", title) for title in titles] == [["30"], ["10"], ["10"]]
    page.choose("#lines .word", "false sharing")
    assert [page.column(".accesses", title) for title in titles] == [
        ["15"] * 2,
        ["5"] * 2,
        ["5"] * 2,
    ]
    assert page.column(".accesses", "Op") == ["load+store"] * 2
    assert page.texts(".accesses .label")[1:] == ["7 load+store", "8 load+store"]
    assert "alignas(64)" in page.texts(".summary .advice")[0]
    assert not page.cut_text()


def test_why_there_are_no_contended_lines(screen, urls):
    screen.visit(urls("one_thread"))
    assert "the filters must keep both threads" in screen.texts("#line-notes")[0]
    screen.visit(urls("columns"))
    assert "fewer than two threads have sampled addresses" in screen.texts("#line-notes")[0]


def test_the_keyboard_keeps_the_row_in_sight_and_reaches_the_detail(shop_page):
    page = shop_page
    row = "#objects [aria-current=true]"
    page.run("document.querySelector(arguments[0]).focus()", row)
    page.type(END, ARROW_UP * 12)
    assert page.title() == "shelf27" and page.is_in_sight(row)
    page.type(ENTER)
    assert page.run("return document.activeElement.id") == "detail"
    assert page.is_in_sight(".summary h2")
    page.type(ESCAPE)
    page.type(ARROW_DOWN)
    assert page.title() == "shelf28" and page.is_in_sight(row)
    page.type(HOME, TAB * 8)
    assert page.run("return !!document.activeElement.closest('#detail')")


def test_sorting_scrolls_to_the_top(shop_page):
    page = shop_page
    page.run("document.querySelector('#objects .scroll').scrollTop = 500")
    page.find("#objects th button", "Data").click()
    assert page.column("#objects", "Data")[0] == LONG_NAME
    assert page.is_in_sight("#objects tbody tr")


def contrast(*colours):
    """As WCAG defines it."""

    def luminance(colour):
        parts = (int(part) / 255 for part in re.findall(r"\d+", colour))
        linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


def test_a_zoom_is_legible_and_can_be_reset(shop_page):
    page = shop_page
    page.choose(".flame button", "weigh")
    script = """return [...document.querySelectorAll(".flame button")].map(frame =>
        ["opacity", "color", "backgroundColor"].map(name => getComputedStyle(frame)[name]))"""
    for scheme in "dark", "light":
        page.emulate("setEmulatedMedia", features=[dict(name="prefers-color-scheme", value=scheme)])
        frames = page.run(script)
        assert len(frames) == 4
        assert all(opacity == "1" and contrast(*colours) >= 4.5 for opacity, *colours in frames)
    page.type(ESCAPE)
    assert not page.all(".flame .above")
    page.type(ARROW_DOWN * 3, ENTER)
    assert page.texts(".flame button") == ["main", "(unreliable)", "all", "weigh"]
    page.choose(".stacks button", "Reset zoom")
    assert not page.all(".flame .above")


def test_a_page_at_the_size_cap(screen, urls):
    url = urls("crowd")
    assert 3_500_000 < Path(url.removeprefix("file://")).stat().st_size < 5_000_000
    screen.visit(url)
    assert "The page leaves out" in screen.texts("#object-count")[0]
    assert screen.all(".flame button") and not screen.cut_text()
    screen.run("document.querySelector('#objects [aria-current=true]').focus()")
    screen.type(END)
    assert "no room for more on this object" in screen.texts("#panels")[0]
