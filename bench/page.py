"""The page of a trace of 100 M events: its size, how soon it can be used, and its peak."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from measure import WORKLOADS, Bench, Show

EVENTS = 100_000_000


def seconds_until_usable(browser: Browser, file: Path, peak_bytes: int) -> float:
    """From opening the file until the memory view has drawn the timeline and the flame graph."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(file.as_uri())
    page.get_by_role("tab", name="Memory").click()
    page.locator(".rule.peak").wait_for()
    page.get_by_role("treeitem").first.wait_for()
    seconds = time.perf_counter() - start
    shown = page.get_by_role("status").first.inner_text()
    if f"({peak_bytes:,} bytes)" not in shown:
        sys.exit(f"the peak is {peak_bytes:,} bytes, but the page says: {shown}")
    page.close()
    return seconds


def page(bench: Bench, show: Show) -> None:
    """`show` takes a label, a value, its unit and the most that it may be."""
    print("The page of 100 M events, from 8,192 stacks with up to 262,144 blocks live")
    program, trace, file = (bench.scratch / name for name in ("waves", "waves-trace", "page.html"))
    subprocess.run(["cc", "-O2", "-g", WORKLOADS / "waves.c", "-o", program], check=True)
    summary = bench.scratch / "waves.json"
    options: list[str | Path] = ["-o", trace, "--host", "all", "--json", summary, "--html", file]
    counted = subprocess.run(
        [bench.command, "run", *options, "--", program, str(EVENTS // 2)],
        capture_output=True,
        check=True,
    )
    report = json.loads(summary.read_text())
    if not report["complete"] or report["processes"][0]["events"] < EVENTS:
        sys.exit("the trace lacks some of the events")
    show("its size", file.stat().st_size / 1e6, "MB", 10)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        times = [seconds_until_usable(browser, file, int(counted.stdout)) for _ in range(3)]
    show("until it shows the peak that the program counted", median(times), "s", 2)
