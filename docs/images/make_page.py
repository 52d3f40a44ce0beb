"""Makes page.png, the top of the excerpt's report. Needs the `test` extra, and Chromium on PATH."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from monitor.data import EXCERPT, EXCERPT_LAYOUT

WIDTH, SCALE = 1180, 1.5


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not installed")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        command = [sys.executable, "-m", "monitor", "replay", EXCERPT, "--report", report]
        subprocess.run([*command, "--layout", EXCERPT_LAYOUT], check=True)
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=SCALE)
        tab.goto(report.as_uri())
        last = tab.locator("article").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 11}
        # Plots are drawn only once they are in view.
        tab.set_viewport_size({"width": WIDTH, "height": round(clip["height"]) + 1})
        picture = Image.open(io.BytesIO(tab.screenshot(clip=clip)))
    small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(Path(__file__).with_name("page.png"), optimize=True)


if __name__ == "__main__":
    main()
