"""The page, in a real browser, on traces of real runs."""

import json
import os
import re
import sys

import pytest
from playwright.sync_api import expect

from browsing import (
    cells,
    data_of,
    open_tab,
    overflows,
    painted,
    region,
    tab_names,
    visit,
    write_page,
)
from harness import COMMAND, ROOT, Lab, accelscope, check

MIB = 1 << 20

STAGES = """
    static void* take(size_t bytes) { return malloc(bytes); }
    void* load(void) { return take(3 << 20); }
    void* compute(size_t bytes) {
      return malloc(bytes);  // @compute
    }
    int main(int argc, char** argv) {
      void* kept = load();
      for (int step = 1; step <= 4; ++step) {
        usleep(20000);
        void* scratch = compute(step == 3 ? atoi(argv[1]) : 1 << 20);
        usleep(20000);
        free(scratch);
        accelscope_step();
      }
      if (argc > 2) compute(1 << 20);
      usleep(20000);
    }
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("page").resolve())


@pytest.fixture(scope="module")
def stages(shared):
    program = shared.compile(STAGES)
    file = shared.directory / "stages.html"
    return program, shared.trace(program, 9 * MIB + 1, options=("--html", file)), file


@pytest.fixture(scope="module")
def training(shared):
    text = (ROOT / "examples/train.py").read_text()
    text = text.replace("for step in", "kept = []\nfor step in").replace(", 10\n", ", 12\n")
    script = shared.script(text + "    kept.append(logits.detach())\n", "train.py")
    file = shared.directory / "training.html"
    return shared.trace_python(script, options=("--html", file)), file


def live(page):
    return region(page, "Timeline").get_by_role("status")


def test_it_opens_on_a_finding_with_its_source_stack_holder_and_advice(browser, training):
    report, file = training
    (finding,) = report["findings"]
    with visit(browser, file) as page:
        assert tab_names(page) == ["Findings", "Memory", "Processes"]
        card = page.get_by_role("article")
        for text in (
            finding["message"],
            finding["where"]["source"],
            finding["help"],
            "__main__.kept[*]",
        ):
            expect(card).to_contain_text(text)
        card.get_by_text("Stack of").first.click()
        expect(card.locator(".stack").first.locator("li")).to_have_count(len(finding["stack"]))
        card.get_by_role("button", name="Show the memory").click()
        expect(live(page)).to_contain_text(f"({report.pool('torch.cpu')['peak_bytes']:,} bytes)")


def test_the_peak_has_the_roles_and_lines_of_the_report(training):
    report, file = training
    history = data_of(file, "history-0")
    for pool in history["pools"]:
        roles, lines = {}, {}
        for instant in pool["instants"]:
            changes = instant["changes"]
            for site, change in zip(changes[::3], changes[1::3], strict=True):
                _, line, role = pool["sites"][site]
                place = history["places"][line]
                line = place["line"] if place["kind"] == "own" else None
                roles[role] = roles.get(role, 0) + change
                lines[line] = lines.get(line, 0) + change
            assert sum(roles.values()) == instant["bytes"]
            if "peak" in instant["marks"]:
                break
        expected = report.pool(pool["pool"])
        assert {role: size for role, size in roles.items() if size} == {
            role["name"]: role["bytes"] for role in expected["peak_make_up"]["roles"]
        }
        assert {line: size for line, size in lines.items() if line and size} == {
            site["where"]["line"]: site["bytes"] for site in expected["peak_sites"] if site["where"]
        }


def test_the_timeline_stacks_by_role_or_line_and_the_flame_graph_searches(browser, training):
    with visit(browser, training[1]) as page:
        open_tab(page, "Memory")
        timeline = region(page, "Timeline")
        expect(timeline.locator(".legend")).to_contain_text("optimizer state")
        expect(timeline.locator(".rule.peak")).to_have_count(1)
        assert painted(timeline) > 0.05
        timeline.get_by_label("Stack by").select_option("line")
        expect(timeline.locator(".legend")).to_contain_text("train.py:")
        assert painted(timeline) > 0.05

        stacks = region(page, "Live by stack")
        frames = stacks.get_by_role("treeitem")
        expect(frames.filter(has_text="aten::").first).to_be_visible()
        expect(frames.filter(has_text="module.py")).to_have_count(0)
        stacks.get_by_label("Library frames").check()
        expect(frames.filter(has_text="module.py").first).to_be_visible()
        stacks.get_by_label("Search stacks").fill("no such frame")
        expect(stacks.get_by_role("status")).to_contain_text("0 B of")


def test_choosing_and_zooming_with_the_pointer(browser, stages):
    program, _, file = stages
    with visit(browser, file) as page:
        open_tab(page, "Memory")
        expect(live(page)).to_contain_text("the peak: 12.0 MiB (12,582,913 bytes)")
        rows = cells(page.get_by_role("table", name="Lines"))
        assert [row[0] for row in rows] == ["9.0 MiB", "3.0 MiB"]
        assert rows[0][3].startswith(f"program.c:{program.line('compute')}return malloc")
        page.get_by_label("Search stacks").fill("LOAD")
        expect(region(page, "Live by stack").get_by_role("status")).to_have_text(
            "3.0 MiB of 12.0 MiB match"
        )

        steps = page.locator(".rule.step")
        expect(steps).to_have_count(4)
        first, second, *_ = (step.bounding_box() for step in steps.all())
        page.mouse.click(first["x"] - 8, first["y"] + 150)
        expect(live(page)).to_contain_text("4.0 MiB")
        page.mouse.move(first["x"] - 10, first["y"] + 150)
        expect(page.locator(".tip")).to_contain_text("3.0 MiB")
        page.mouse.down()
        page.mouse.move(second["x"] + 10, first["y"] + 150)
        page.mouse.up()
        expect(steps).to_have_count(2)
        expect(page.locator(".rule.peak")).to_have_count(0)
        page.get_by_role("button", name="Peak").click()
        expect(page.locator(".rule.peak")).to_have_text("peak 12.0 MiB")
        page.get_by_role("button", name="Show all").click()
        expect(steps).to_have_count(4)


def test_it_works_by_keyboard_alone(browser, stages):
    with visit(browser, stages[2]) as page:

        def tab_to(target):
            target.wait_for()
            for _ in range(20):
                page.keyboard.press("Tab")
                if target.evaluate("element => element === document.activeElement"):
                    return
            pytest.fail("Tab never reaches it")

        tab_to(page.get_by_role("tab", name="Findings"))
        page.keyboard.press("ArrowRight")
        tab_to(page.get_by_role("slider"))
        for key, shown in ("Home", "3.0"), ("ArrowRight", "4.0"), ("p", "12.0"), ("End", "3.0"):
            page.keyboard.press(key)
            expect(live(page)).to_contain_text(f"{shown} MiB")
        for key in "p++++":
            page.keyboard.press(key)
        expect(page.locator(".rule.step").nth(2)).to_have_count(0)
        page.keyboard.press("0")
        expect(page.locator(".rule.step")).to_have_count(4)

        frames = page.get_by_role("treeitem")
        tab_to(frames.first)
        for key in "ArrowDown", "ArrowRight", "Enter":
            page.keyboard.press(key)
        expect(frames.filter(has_text="in load")).to_have_count(1)
        expect(frames.filter(has_text="in compute")).to_have_count(0)
        page.keyboard.press("Escape")
        expect(frames.filter(has_text="in compute")).to_have_count(1)


def test_every_view_fits_a_narrow_window_in_light_and_dark(browser, training):
    grounds = []
    for scheme in "light", "dark":
        narrow = {"width": 360, "height": 700}
        with visit(browser, training[1], viewport=narrow, color_scheme=scheme) as page:
            for name in tab_names(page):
                open_tab(page, name).get_by_role("table").first.wait_for()
                assert not overflows(page), name
            grounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert grounds == ["rgb(245, 246, 248)", "rgb(18, 21, 26)"]


def test_the_segments_of_pytorchs_allocator_when_memory_ran_out(browser, lab, cuda):
    script = lab.script("""
        import ctypes
        ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
        import torch
        on = {"dtype": torch.uint8, "device": "cuda"}
        kept, scratch = [], []
        for _ in range(3):  # Each round fills one segment of 20 MiB.
            scratch.append(torch.empty(9 << 20, **on))
            kept.append(torch.empty(2 << 20, **on))
            scratch.append(torch.empty(9 << 20, **on))
        scratch.clear()
        torch.empty(30 << 20, **on)
    """)
    file = lab.directory / "page.html"
    env = {**cuda.env, "FAKE_DEVICE_BYTES": str(80 * MIB)}
    lab.trace_python(script, env=env, status=1, options=("--html", file))
    with visit(browser, file) as page:
        card = page.get_by_role("article").first
        expect(card).to_contain_text("Verdict: fragmentation")
        card.get_by_role("button", name="Show the memory").click()
        expect(live(page)).to_contain_text("a failed allocation: 6.0 MiB")
        expect(region(page, "Timeline")).to_contain_text("reserved, not in use")
        segments = region(page, "Segments")
        expect(segments).to_contain_text(
            "54.0 MiB free in 3 segments of 60.0 MiB in all. The largest gap is 9.0 MiB."
        )
        expect(segments.locator(".segment span")).to_have_count(3)
        segments.get_by_label("At").select_option(index=1)
        expect(segments.locator(".segment span")).to_have_count(9)
        open_tab(page, "Processes")
        assert cells(page.get_by_role("table", name="Devices"))[0][0] == "cuda"


def test_a_diff_has_its_own_view_and_both_timelines(browser, shared, stages, tmp_path):
    program, before, _ = stages
    after = shared.trace(program, 5 * MIB + 1, "keep")
    with visit(browser, write_page(tmp_path, "diff", before.trace, after.trace)) as page:
        assert tab_names(page) == ["Findings", "Comparison", "Memory", "Processes"]
        expect(page.get_by_role("article")).to_contain_text("regression")
        open_tab(page, "Comparison")
        assert cells(page.get_by_role("table", name="Pools")) == [
            ["host", "\N{MINUS SIGN}4.0 MiB12.0 MiB → 8.0 MiB", "+1.0 MiB3.0 MiB → 4.0 MiB"]
        ]
        expect(region(page, "By line")).to_contain_text(f"program.c:{program.line('compute')}")
        open_tab(page, "Memory")
        for side, peak in enumerate(["12.0 MiB", "8.0 MiB"]):
            page.get_by_label("Process", exact=True).select_option(index=side)
            expect(live(page)).to_contain_text(peak)


def test_ranks_can_be_picked_and_the_one_that_differs_stands_out(browser, lab, stages):
    launch = 'for r in 0 1 2 3; do RANK=$r LOCAL_RANK=$r "$0" $(((r == 2 ? 900 : 9) << 20)); done'
    file = lab.directory / "page.html"
    env = {"WORLD_SIZE": "4"}
    lab.trace("sh", "-c", launch, stages[0], env=env, options=("--html", file))
    with visit(browser, file) as page:
        expect(region(page, "Ranks that differ")).to_contain_text("Rank 2: ")
        region(page, "Ranks that differ").get_by_role("button", name="Show rank 2").click()
        expect(live(page)).to_contain_text("903.0 MiB")
        processes = open_tab(page, "Processes")
        for order in "903.0 MiB", "12.0 MiB":
            processes.get_by_role("button", name="Its peak").click()
            assert cells(processes.get_by_role("table"))[0][3] == order
        processes.get_by_role("button", name="rank 3").click()
        expect(live(page)).to_contain_text("12.0 MiB")


def test_markup_quotes_and_invalid_utf8_stay_text(browser, lab):
    markup = "</script><!--<img src=x onerror=alert(1)>\"'&amp;\\"
    script = lab.script(f"""
        import accelscope
        name = {markup!r}
        pool = accelscope.Pool(name)
        def work():
            pool.allocate(4096, 100)
            pool.free(4096)
            pool.free(4096)  # <b>twice</b>
        work.__code__ = work.__code__.replace(co_name=name, co_qualname=name)
        work()
    """).path
    script = script.rename(script.with_name(os.fsdecode(b"<i>\xff.py")))
    file = lab.directory / "page.html"
    lab.trace_python(script, options=("--html", file, "--host", "off"))
    with visit(browser, file) as page:
        card = page.get_by_role("article")
        card.get_by_text("Stack of").first.click()
        for text in f"<i>\\xff.py:8 in {markup}", "# <b>twice</b>":
            expect(card).to_contain_text(text)
        card.get_by_role("button", name="Show the memory").click()
        expect(page.get_by_label("Pool", exact=True)).to_contain_text(markup)
        expect(page.get_by_role("treeitem").last).to_contain_text(markup)
        page.get_by_role("slider").hover()
        expect(open_tab(page, "Processes")).to_contain_text(markup)
        expect(page.locator("img, i")).to_have_count(0)


def test_a_damaged_trace_says_so_first(browser, lab, stages):
    report = lab.trace("sh", "-c", '"$0" 1; "$0" 2; true', stages[0])
    lost = max(report.trace.glob("*"), key=lambda file: file.stat().st_size)
    lost.unlink()
    with visit(browser, write_page(lab.directory, "report", report.trace)) as page:
        expect(page.get_by_role("heading", level=1)).to_contain_text("incomplete")
        expect(page.locator("main .card").first).to_contain_text(f"{lost.name} is missing")


def test_sections_with_no_data_do_not_appear(browser, lab, stages):
    report = lab.trace("true", options=("--host", "off"))
    with visit(browser, write_page(lab.directory, "report", report.trace)) as page:
        assert tab_names(page) == ["Findings", "Processes"]
        expect(page.get_by_role("heading", name="No findings")).to_be_visible()
    with visit(browser, stages[2]) as page:
        open_tab(page, "Memory").get_by_role("slider").wait_for()
        expect(page.get_by_label("Stack by").or_(region(page, "Segments"))).to_have_count(0)


def test_a_page_that_was_cut_short_says_so(browser, stages, tmp_path):
    file = tmp_path / "page.html"
    file.write_text(stages[2].read_text().replace('id="report">eJ', 'id="report">'))
    with visit(browser, file) as page:
        expect(page.get_by_role("alert")).to_contain_text("cannot be shown")


def test_thousands_of_findings_are_counted_not_carried(browser, lab):
    script = lab.script(
        "import accelscope\npool = accelscope.Pool('p')\n"
        + "".join(f"pool.free({address})\n" for address in range(1, 1201))
    )
    file = lab.directory / "page.html"
    assert len(lab.trace_python(script, options=("--html", file))["findings"]) == 1200
    with visit(browser, file) as page:
        expect(region(page, "Notes")).to_contain_text("the first 1,000 of 1,200 findings")
        expect(page.get_by_role("article")).to_have_count(20)
        page.get_by_label("Search findings").fill("script.py:777")
        expect(page.get_by_role("article")).to_contain_text("pool.free(775)")


def test_the_page_goes_where_it_is_asked_or_nowhere(lab, stages):
    report = stages[1]
    assert check(COMMAND, "report", report.trace, "--html", "-").stdout.startswith(
        "<!doctype html>"
    )
    missing = lab.directory / "no/page.html"
    result = accelscope("run", "--html", missing, "--", sys.executable, "-c", "print(1)")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"cannot write {missing}" in result.stderr
    part = max(report.trace.iterdir(), key=lambda each: each.stat().st_size)
    before = part.read_bytes()
    assert accelscope("report", report.trace, "--html", part).returncode == 2
    assert part.read_bytes() == before


def test_requests_beyond_a_thousand_are_in_the_figures_but_not_the_table(browser, lab):
    server = lab.compile((ROOT / "bench/workloads/requests.c").read_text())
    trace = lab.trace(server, 3200).trace
    file = write_page(lab.directory, "report", trace)
    with visit(browser, file) as page:
        expect(open_tab(page, "Serving").locator(".tiles")).to_contain_text("Requests3,200")
        expect(region(page, "Requests")).to_contain_text(re.compile(r"has (1,000|\d{3}) of 3,200"))
    with visit(browser, write_page(lab.directory, "diff", trace, trace)) as page:
        open_tab(page, "Comparison")
        rows = cells(page.get_by_role("table", name="Latencies and stages"))
        assert {row[-1] for row in rows} == {"1.00\N{MULTIPLICATION SIGN}"}
        open_tab(page, "Serving").get_by_label("Server").select_option(index=1)
        expect(region(page, "One request")).to_contain_text("output tokens16")


def test_a_requests_id_stays_text(browser, lab):
    markup = "<img src=x onerror=alert(1)>\"'"
    source = (ROOT / "bench/workloads/requests.c").read_text()
    named = json.dumps(markup + "%lx")[:-1] + '\\xff"'
    source = source.replace('"%016lx%016lx",', f"{named}, number,").replace("[33]", "[64]")
    trace = lab.trace(lab.compile(source), 32).trace
    with visit(browser, write_page(lab.directory, "report", trace)) as page:
        open_tab(page, "Serving").get_by_label("Search ids").fill("'1f")
        page.get_by_role("button", name=f"{markup}1f\\xff").click()
        expect(region(page, "One request")).to_contain_text(f"{markup}1f\\xff")
        expect(page.locator("img")).to_have_count(0)


def test_check_says_what_it_covered(browser, lab, stages):
    file = lab.directory / "page.html"
    lab.check(stages[0], 1, options=("--html", file, "--tool", "memcheck"))
    with visit(browser, file) as page:
        expect(region(page, "What was checked")).to_contain_text("0 of 0 launches, with memcheck.")
