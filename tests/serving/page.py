"""Drives the serving view of a trace's page, and compares it with the JSON report."""

from playwright.sync_api import expect

from browsing import cells, open_tab, overflows, region, visit
from harness import Report


def duration(ms):
    return f"{ms / 1000:.2f} s" if ms >= 1000 else f"{ms:.{2 if ms < 1 else 1}f} ms"


def assert_page_agrees(browser, trace, folder):
    file = folder / "page.html"
    report = Report.of(trace, "--html", file)
    (server,) = report["serving"]["servers"]
    finished = [each for each in report["serving"]["requests"] if each["e2e_ms"] is not None]
    slowest = max(finished, key=lambda request: request["e2e_ms"])
    with visit(browser, file) as page:
        open_tab(page, "Serving")
        for title, key in ("Time to first token", "ttft_ms"), ("End to end", "e2e_ms"):
            figure = page.get_by_role("figure", name=title)
            expect(figure).to_contain_text("p99" + duration(server[key]["p99"]))
            bars = figure.locator(".bars span").evaluate_all("bars => bars.map(bar => bar.title)")
            counts = [int(bar.split()[-2].replace(",", "")) for bar in bars]
            assert sum(counts) == server[key]["count"]
        load = region(page, "Load")
        expect(load.get_by_role("heading", level=3)).to_have_text(
            ["Queue", "Batch size", "KV cache in use"]
        )

        table = page.get_by_role("table", name="Requests")
        assert cells(table)[0][0] == slowest["id"]
        for _ in range(2):
            table.get_by_role("button", name="End to end").click()
        assert cells(table)[0][8] == duration(min(each["e2e_ms"] for each in finished))
        page.get_by_label("Search ids").fill(slowest["id"])
        table.get_by_role("button", name=slowest["id"], exact=True).first.press("Enter")

        one = region(page, "One request")
        expect(one).to_be_focused()
        expect(one).to_contain_text("decode " + duration(slowest["phases_ms"]["decode"]))
        expect(one.get_by_label("Memory", exact=True)).to_contain_text("kv-cache")
        charts = one.locator(".chart")
        expect(charts.nth(1).locator(".dygraph-axis-label-x").first).to_be_visible()

        def ticks():
            read = "all => all.map(tick => [tick.textContent, tick.getBoundingClientRect().x])"
            above, below = (
                chart.locator(".dygraph-axis-label-x").evaluate_all(read) for chart in charts.all()
            )
            assert above == below != []
            return above

        before = ticks()
        charts.first.press("+")
        assert ticks() != before

        for index, finding in enumerate(report["findings"][:20]):
            if finding["window"] and finding["requests"]:
                card = open_tab(page, "Findings").get_by_role("article").nth(index)
                card.get_by_role("button", name="Show the load").click()
                expect(load.get_by_text(finding["kind"]).first).to_be_visible()
                open_tab(page, "Findings")
                card.get_by_role("button", name=finding["requests"][0], exact=True).click()
                expect(one).to_contain_text(finding["requests"][0])
                break
        page.set_viewport_size({"width": 360, "height": 700})
        expect(page.get_by_role("tablist")).to_be_visible()
        assert not overflows(page)
