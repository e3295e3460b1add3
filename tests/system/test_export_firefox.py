"""The exported page in Firefox. It needs no driver: a script that is added to the page uses it, and
prints what it sees."""

import json
import os
import shutil
import subprocess

import pytest
from browser_support import CUT_TEXT, LAPTOP, PHONE
from conftest import needs_x86_64, require
from export_support import shop

pytestmark = [pytest.mark.unsanitized, needs_x86_64]

PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    # It is offline too, and can resolve no name.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    # Each process takes time to start.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}

SCRIPT = """<script>(() => {
  const one = selector => document.querySelector(selector);
  const texts = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
  const press = key => document.activeElement.dispatchEvent(
    new KeyboardEvent("keydown", {key, bubbles: true}));
  const seen = {width: innerWidth, linked: texts(".summary h2, .flame .above")};
  press("Escape");
  seen.reset = texts(".flame .above");
  one("#filter").value = "";
  one("#filter").dispatchEvent(new Event("input"));
  one("#objects tbody tr").click();
  seen.url = location.hash;
  seen.panels = texts("#panels h2");
  seen.cut = CUT_TEXT;
  one("#lines tbody tr").click();
  seen.hitm = texts(".accesses [data-title=HitM]");
  seen.cut.push(...CUT_TEXT);
  dump(`SEEN ${JSON.stringify(seen)}\\n`);
})()</script>""".replace(
    "CUT_TEXT", CUT_TEXT
)


def test_the_page_works_at_both_sizes(memprof, build):
    firefox = shutil.which("firefox-esr") or "firefox"
    require(firefox)
    home = memprof.directory
    page = memprof.run("export", "-f", "html", "-i", shop(build).save(memprof)).stdout
    (home / "page.html").write_text(page.replace("</body>", SCRIPT + "</body>"))
    (home / "frames.html").write_text(
        "".join(
            f'<iframe src="page.html#filter=coupon&zoom=3" width={width} height={height}></iframe>'
            for width, height in (LAPTOP, PHONE)
        )
    )
    (home / "profile").mkdir()
    (home / "profile" / "user.js").write_text(
        "".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()
        )
    )
    # It ends once it has taken the screenshot.
    options = [
        "--offline",
        "--no-remote",
        "--profile",
        home / "profile",
        "--screenshot",
        home / "page.png",
    ]
    done = subprocess.run(
        [firefox, "--headless", *options, (home / "frames.html").as_uri()],
        env={"PATH": os.environ["PATH"], "HOME": str(home), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "NetworkError" not in done.stdout
    lines = [line for line in done.stdout.split("\n") if line.startswith("SEEN ")]
    seen = {each.pop("width"): each for each in (json.loads(line[5:]) for line in lines)}
    expected = {
        "linked": ["item @ parcels", "main", "(unreliable)", "all"],
        "reset": [],
        "url": "#object=0",
        "panels": [
            "node",
            "Cost by latency",
            "Code that touches it",
            "Heat over time",
            "Layout",
            "Call stacks",
        ],
        "cut": [],
        "hitm": ["15", "15"],
    }
    assert seen == {LAPTOP[0]: expected, PHONE[0]: expected}, done.stdout + done.stderr
