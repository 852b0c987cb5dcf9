"""Each kind of finding in CUDA kernels, with its correct twin."""

from pathlib import Path

import pytest

from harness import COMMAND, ROOT, Source, check


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    source = Source(Path(__file__).with_name("faults.cu"), tmp_path_factory.mktemp("cc") / "faults")
    check(COMMAND, "cc", source.path, "-o", source.program)
    return source


# A case is blamed on the line that has its name.
KINDS = {
    "out-of-bounds": "global_write global_read global_atomic constant_read variable_write "
    "neighbour shared_write dynamic_write local_write heap_write host_pointer long_copy",
    "use-after-free": "after_free heap_after_free",
    "misaligned": "misaligned_vector misaligned_shared",
    "permission": "constant_write",
    "uninitialized-read": "unwritten_global unwritten_shared",
    "barrier-divergence": "divergent_barrier divergent_group outside_mask",
    "deadlock": "spin",
    "double-free": "double_free heap_double_free",
    "invalid-free": "inner_free wrong_free",
}
CASES = {case: kind for kind, cases in KINDS.items() for case in cases.split()}

RACES = {
    "shared_in_warp": ({"exchange_write", "exchange_read"}, "__syncwarp"),
    "global_in_warp": ({"exchange_write", "exchange_read"}, "__syncwarp"),
    "shared_in_block": ({"exchange_write", "exchange_read"}, "put `__syncthreads"),
    "global_in_block": ({"exchange_write", "exchange_read"}, "put `__syncthreads"),
    "warp_barrier_for_block": ({"warp_barrier_write", "warp_barrier_read"}, "put `__syncthreads"),
    "between_blocks": ({"between_blocks"}, "blocks run in any order"),
    "no_fence": ({"no_fence_write", "no_fence_read"}, "__threadfence"),
}


@pytest.mark.parametrize("case", [*CASES, *RACES, "leak", "misaligned_at_end"])
def test_a_correct_twin_has_no_finding(lab, faults, case):
    assert lab.check(faults, case, 0)["findings"] == []


@pytest.mark.parametrize("case", CASES)
def test_a_fault_is_found_at_its_line(lab, faults, case):
    assert lab.check(faults, case, 1, status=1).accused(faults) == [(case, CASES[case])]


@pytest.mark.parametrize("case", RACES)
def test_a_race_gives_both_accesses_and_fitting_help(lab, faults, case):
    marks, advice = RACES[case]
    report = lab.check(faults, case, 1, status=1)
    assert set(report.kinds) == {"race"}
    for race in report["findings"]:
        places = [race["where"], *(each["where"] for each in race["related"])]
        assert marks <= {faults.mark_at(place) for place in places}
        assert advice in race["help"]


def test_a_misaligned_number_that_leaves_its_variable_is_both_faults(lab, faults):
    report = lab.check(faults, "misaligned_at_end", 1, status=1)
    assert report.kinds == ["misaligned", "out-of-bounds"]


def test_a_leak_is_blamed_on_its_allocation(lab, faults):
    assert lab.check(faults, "leak", 1).accused(faults, "bytes") == [("other", "leak", 256)]


def test_a_finding_names_the_thread_and_the_allocation(lab, faults):
    report = lab.check(faults, "global_write", 1, status=1)
    assert "block 0, thread 63" in report.result.stderr
    assert report.related(faults, "out-of-bounds")["allocated"] == "data"
    related = lab.check(faults, "after_free", 1, status=1).related(faults, "use-after-free")
    assert (related["allocated"], related["freed"]) == ("data", "free")


def test_a_write_into_a_live_neighbour_does_not_land(lab, faults):
    assert lab.check(faults, "neighbour", 1, status=1).result.stdout == "the neighbour has 0\n"


EXAMPLES = {
    "scale": "out-of-bounds",
    "transpose": "race",
    "histogram": "uninitialized-read",
    "block_sum": "barrier-divergence",
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_faulty_until_it_is_fixed(lab, name, faulty):
    source = Source(ROOT / f"examples/cc/{name}.cu", lab.directory / name)
    check(COMMAND, "cc", source.path, "-o", source.program, *([] if faulty else ["-DFIXED"]))
    report = lab.check(source, status=int(faulty))
    if faulty:
        assert ("fault", EXAMPLES[name]) in report.accused(source)
    else:
        assert (report["findings"], report.result.stdout) == ([], "correct\n")
