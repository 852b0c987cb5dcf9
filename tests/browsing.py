"""Opens pages in Debian's Chromium. Any console error or network request fails the test."""

import base64
import json
import re
import zlib
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from harness import COMMAND, TIMEOUT, check

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        # Without this the browser itself looks for updates and the like.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", args=[offline])
        yield browser
        browser.close()


@contextmanager
def visit(browser, file, **options):
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
    page.set_default_timeout(TIMEOUT * 1000)
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda each: each.url == file.as_uri() or complaints.append(each.url))
    try:
        page.goto(file.as_uri())
        yield page
    finally:
        page.close()
        assert complaints == []


def write_page(folder, *arguments):
    file = folder / "page.html"
    check(COMMAND, *arguments, "--html", file)
    return file


def data_of(file, name):
    (packed,) = re.findall(f'id="{name}">([^<]*)<', file.read_text())
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def tab_names(page):
    page.get_by_role("tablist").wait_for()
    return [re.match(r"\D+", text)[0] for text in page.get_by_role("tab").all_text_contents()]


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def cells(table):
    table.wait_for()
    read = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return table.locator("tbody tr").evaluate_all(read)


def painted(chart):
    """The share of a chart's canvas that has been drawn on."""
    return chart.locator("canvas").first.evaluate(
        """canvas => {
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return data.filter((value, at) => at % 4 == 3 && value > 200).length * 4 / data.length;
        }"""
    )


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
