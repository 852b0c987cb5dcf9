"""The dumps that msMemScope's authors recorded on Ascend hardware."""

import pytest

from dumps import FORMATS, export, figures, insight_live_bytes, sample
from harness import Report

APRIL = {
    ("ascend", 0): (36, 60165612, 60165612),
    ("torch.npu", 0): (219, 3649536, 3663360),
    ("ascend", 1): (2, 18907136, 18907136),
    ("torch.npu", 1): (12, 110080, 123904),
    ("ascend.pinned", 0): (4, 11345920, 11346688),
}
EXPECTED = {
    "baseline.csv": {("ascend", 0): (3, 7009972, 25884340), ("torch.npu", 0): (4, 3072, 16781824)},
    "leaks.csv": {("ascend", 0): (4, 25884340, 44758708), ("torch.npu", 0): (6, 8003584, 20782080)},
    "memscope_dump_20250428113810.csv": APRIL,
    "memscope_dump_20250428113811.csv": APRIL,
}


def summed_over_processes(report):
    totals = {}
    for (_, *place), values in figures(report).items():
        before = totals.get(tuple(place), (0, 0, 0))
        totals[tuple(place)] = tuple(a + b for a, b in zip(before, values, strict=True))
    return totals


@pytest.mark.parametrize("name", EXPECTED)
def test_figures(name):
    report = Report.of(sample(name))
    assert summed_over_processes(report) == EXPECTED[name]
    assert (report["complete"], report["findings"]) == (True, [])


def test_frees_of_blocks_from_before_the_dump_are_counted():
    report = Report.of(sample("memscope_dump_20250428113810.csv"))
    for name, count in (("ascend", 3), ("torch.npu", 4)):
        assert sum(pool["unmatched_frees"] for pool in report.pools(name)) == count


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("name", EXPECTED)
def test_export_and_import_again(lab, name, to):
    original = Report.of(sample(name))
    again = Report.of(export(lab, to, sample(name)))
    assert figures(again) == figures(original)
    assert again["findings"] == []
    for key in ("allocations", "frees", "labels", "peak_reserved_bytes"):
        assert [pool[key] for pool in again["pools"]] == [pool[key] for pool in original["pools"]]


def test_insight_keeps_two_processes_on_one_device_apart(lab):
    exported = export(lab, "memscope-db", sample("memscope_dump_20250428113810.csv"))
    assert insight_live_bytes(exported) == {
        ("0", "HAL"): 60165612,
        ("0", "PTA"): 3649536,
        ("1", "HAL"): 18907136,
        ("1", "PTA"): 110080,
        ("cpu", "HOST_PINNED"): 11345920,
    }
