"""Drives the page of `sonoflow compare` in headless Chromium, as its user would."""

import base64
import shutil
from contextlib import contextmanager
from io import BytesIO

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH. On Debian: sudo apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def viewing(browser, path):
    """Fails if the page reports an error, or asks for anything but itself."""
    problems = []
    with browser.new_context(viewport={"width": 1400, "height": 900}, offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda sent: sent.is_navigation_request() or problems.append(sent.url))
        page.goto(path.as_uri())
        expect(page.locator("#zoom")).not_to_be_empty()
        yield Viewer(page)
    assert problems == []


def decoded(png):
    return np.asarray(Image.open(BytesIO(png)).convert("RGB"))


def as_rgb(pixels):
    return np.asarray(Image.fromarray(pixels).convert("RGB"))


class Viewer:
    def __init__(self, page):
        self.page = page

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def wait_for(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def set_strength(self, strength):
        self.page.locator("#strength").fill(f"{strength:g}")
        self.page.locator("#strength").blur()

    def pixels(self, view):
        """Of the input, which is view 0, or of a model."""
        url = self.page.locator("canvas").nth(view).evaluate("canvas => canvas.toDataURL()")
        return decoded(base64.b64decode(url.partition(",")[2]))

    def box(self):
        """Where the input is on the screen."""
        return self.page.locator("canvas").first.bounding_box()

    def screen(self):
        return decoded(self.page.screenshot(clip=self.box()))

    def drag(self, start, end):
        """Between the middles of two of the input's pixels, each as (x, y)."""
        box, mouse = self.box(), self.page.mouse
        size = self.page.locator("canvas").first.evaluate("canvas => [canvas.width, canvas.height]")
        spots = (np.array([start, end]) + 0.5) / size * (box["width"], box["height"]) + (box["x"], box["y"])
        mouse.move(*spots[0].tolist())
        mouse.down()
        mouse.move(*spots[1].tolist(), steps=2)
        mouse.up()
