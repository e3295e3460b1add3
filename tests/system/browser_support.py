"""Drives the exported page in Chromium, at the size of a laptop's screen or of a phone's."""

import itertools

VISITS = itertools.count()
LAPTOP, PHONE = (1280, 800), (390, 800)
# As WebDriver encodes them.
TAB, ENTER, ESCAPE, END, HOME = "\ue004", "\ue007", "\ue00c", "\ue010", "\ue011"
ARROW_UP, ARROW_DOWN = "\ue013", "\ue015"

# The text of what is cut, squeezed or off the side. The heat maps' ticks and frames are to scale.
CUT_TEXT = """(() => {
  const width = document.documentElement.clientWidth;
  const isCut = node => {
    const {left, right} = node.getBoundingClientRect();
    return node.scrollWidth > node.clientWidth + 1 || left < 0 || right > width + 1 ||
      node.matches(".name[data-title=Data], .name[data-title=Member]") && right - left < 40;
  };
  return [...document.querySelectorAll("html, td > div, th, .scroll, h1, h2, p, dd, select")]
    .filter(isCut).map(node => node.textContent.slice(0, 100));
})()"""

IS_IN_SIGHT = """const [node] = arguments, {left, top, bottom} = node.getBoundingClientRect();
  return [top + 2, bottom - 2].every(y => node.contains(document.elementFromPoint(left + 5, y)))"""


class Page:
    def __init__(self, browser, memprof, size=LAPTOP):
        self.browser, self.memprof, self.is_phone = browser, memprof, size == PHONE
        self.emulate(
            "setDeviceMetricsOverride",
            width=size[0],
            height=size[1],
            deviceScaleFactor=1,
            mobile=self.is_phone,
        )

    def emulate(self, command, **values):
        self.browser.execute_cdp_cmd(f"Emulation.{command}", values)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def open(self, *arguments):
        self.memprof.run("export", "-o", "page.html", *arguments)
        self.visit((self.memprof.directory / "page.html").as_uri())

    def visit(self, url):
        """Loads it anew, though only the part after # may differ."""
        path, _, state = url.partition("#")
        self.browser.get(f"{path.partition('?')[0]}?{next(VISITS)}" + f"#{state}" * bool(state))

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n.innerText.trim())"
        return self.run(script, selector)

    def find(self, selector, text):
        script = "return document.querySelectorAll(arguments[0])[arguments[1]]"
        return self.run(script, selector, self.texts(selector).index(text))

    def column(self, table, title):
        script = """return [...document.querySelectorAll(`${arguments[0]} tbody tr`)].map(row =>
            row.querySelector(`[data-title="${arguments[1]}"]`)?.innerText || "")"""
        return self.run(script, table, title)

    def facts(self):
        return dict(zip(self.texts(".summary dt"), self.texts(".summary dd")))

    def title(self):
        return self.texts(".summary h2")[0]

    def cut_text(self):
        return self.run(f"return {CUT_TEXT}")

    def is_in_sight(self, target):
        return self.run(IS_IN_SIGHT, self.all(target)[0] if isinstance(target, str) else target)

    def send(self, command, **values):
        self.browser.execute_cdp_cmd(f"Input.{command}", values)

    def point(self, target, x, y):
        """Scrolls to it. x and y run from 0 to 1, from its bottom left."""
        script = """const [node, x, y] = arguments;
            node.scrollIntoView({block: "center"});
            const {left, bottom, width, height} = node.getBoundingClientRect();
            return new Promise(done => requestAnimationFrame(() =>
                done({x: left + x * width, y: bottom - y * height})))"""
        return self.run(script, target, x, y)

    def press(self, target, x=0.5, y=0.5):
        """A click, or on a phone a tap."""
        point = self.point(target, x, y)
        if self.is_phone:
            self.send("dispatchTouchEvent", type="touchStart", touchPoints=[point])
            self.send("dispatchTouchEvent", type="touchEnd", touchPoints=[])
            self.run("return new Promise(requestAnimationFrame)")
        else:
            for kind in "mousePressed", "mouseReleased":
                self.send("dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def choose(self, selector, text):
        self.press(self.find(selector, text))

    def type(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)

    def filter(self, text):
        self.run("const box = document.getElementById('filter'); box.focus(); box.select()")
        self.send("insertText", text=text)
        return self.column("#objects", "Data")

    def tip_at(self, target, x=0.5, y=0.5):
        if self.is_phone:
            self.press(target, x, y)
        else:
            self.send("dispatchMouseEvent", type="mouseMoved", **self.point(target, x, y))
        return self.run(
            "const tip = document.getElementById('tip'); return tip.hidden ? '' : tip.innerText"
        )
