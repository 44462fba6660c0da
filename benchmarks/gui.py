"""How soon the page follows the hand: from moving K, or ending a stroke, to the new picture.

It runs `imgquant gui` on a copy of the photo, and times in Chromium, by the page's own clock.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import print_setup, print_table
from playwright.sync_api import Page, sync_playwright

LAPTOP = {"width": 1440, "height": 900}
QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update"]
STROKES, WARM_UP_STROKES = 20, 3

PHOTO_BOX = """["left", "top", "width", "height"].map(
    (name) => parseFloat(stage.style.getPropertyValue(`--${name}`)))"""
# From the next `kind` of event until a frame has been drawn: with the new picture, and then with
# nothing more to come. They differ where a quick preview is followed by a finer one.
STOPWATCH = """(kind) => {
    window.elapsed = new Promise((resolve) => addEventListener(kind, ({ timeStamp }) => {
        const until = (attribute) => new Promise((done) => {
            const watcher = new MutationObserver(() => {
                if (stage.getAttribute(attribute) === "true") return;
                watcher.disconnect();
                requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
            });
            watcher.observe(stage, { attributeFilter: [attribute] });
        });
        resolve(Promise.all([until("data-outdated"), until("aria-busy")]));
    }, { once: true, capture: true }));
}"""


def milliseconds(page: Page, event: str, act: Callable[[], None]) -> list[float]:
    page.wait_for_selector("#stage[aria-busy=false]")
    page.wait_for_timeout(100)
    page.evaluate(STOPWATCH, event)
    act()
    elapsed = page.evaluate("elapsed")
    if page.is_visible("#notice") or page.inner_text("#toasts"):
        sys.exit(f"The page failed: {page.inner_text('#notice')} {page.inner_text('#toasts')}")
    return elapsed


def moving_k(page: Page) -> Iterator[float]:
    """Each K from 2 to 32. No result is kept but the last, so each is fitted afresh."""
    slider = page.get_by_role("slider", name="Colours (K)")
    milliseconds(page, "input", partial(slider.press, "Home"))
    for k in range(2, 33):
        yield milliseconds(page, "input", partial(page.keyboard.press, "ArrowRight"))[0]
        assert page.locator(".swatch").count() == k


def painting(page: Page) -> Iterator[list[float]]:
    """Strokes of three classes in turn, each class in its own third of the photo."""
    page.get_by_role("radio", name="Teach").check()
    page.get_by_role("button", name="Add class").click()
    page.wait_for_selector("#stage[aria-busy=false]")
    stage, rng = page.locator("#stage").bounding_box(), np.random.default_rng(0)
    left, top, width, height = page.evaluate(PHOTO_BOX)
    for stroke in range(WARM_UP_STROKES + STROKES):
        page.get_by_label(f"Paint class {stroke % 3 + 1}").check()
        for turn in range(3):
            across, down = (stroke % 3 + rng.random()) / 3, rng.random()
            x, y = stage["x"] + left + across * width, stage["y"] + top + down * height
            page.mouse.move(x, y, steps=10)
            if turn == 0:
                page.mouse.down()
        elapsed = milliseconds(page, "pointerup", page.mouse.up)
        if stroke >= WARM_UP_STROKES:
            yield elapsed
    assert page.is_enabled("#save")  # So something was learnt.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a large photo")
    parser.add_argument("--density", type=float, default=1, help="2 for a Retina screen")
    arguments = parser.parse_args()
    print_setup("starlette", "uvicorn", "playwright")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        photo = shutil.copy(arguments.photo, folder)
        command = [sys.executable, "-m", "imgquant", "gui", photo, "--no-browser"]
        server = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        try:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM
            )
            page = browser.new_page(viewport=LAPTOP, device_scale_factor=arguments.density)
            page.set_default_timeout(180_000)  # Kernels may have to be compiled.
            page.goto(server.stdout.readline())
            moves, strokes = list(moving_k(page)), list(painting(page))
            times = {
                "Moving K, to the new picture": moves,
                "The end of a stroke, to the new overlay": [first for first, _ in strokes],
                "The end of a stroke, to the finer overlay": [last for _, last in strokes],
            }
            print(f"{arguments.photo.name}: {page.inner_text('#photo-facts')}\n")
        finally:
            server.terminate()
            server.wait()
    print_table(
        ["From", "Times", "Median, ms", "Slowest, ms"],
        [
            [name, len(taken), f"{statistics.median(taken):.0f}", f"{max(taken):.0f}"]
            for name, taken in times.items()
        ],
    )


if __name__ == "__main__":
    main()
