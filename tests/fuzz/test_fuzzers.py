"""A short, seeded run of each fuzzer. `make unit-test` builds them."""

import base64
import re
import shutil
from pathlib import Path

import pytest

import service_databases
from compatibility.results import results_of
from fuzz import loose_form, seeds
from fuzz.campaign import command
from harness import run

RUNS = {"trace": 400, "imports": 400, "launch": 10_000, "elf": 5000, "text": 10_000}
FOUND = Path(__file__).parent / "found"


def fuzz(target, scratch, *arguments):
    result = run(*command(target, scratch, scratch), *arguments)
    failing = [base64.b64encode(each.read_bytes()) for each in scratch.glob(f"{target}-*")]
    assert result.returncode == 0, f"{result.stderr}\nThe input, in base64: {failing}"
    return result.stderr


@pytest.mark.parametrize("target", seeds.MAKERS)
def test_a_seeded_run_finds_nothing(tmp_path, target):
    corpus = seeds.write_seeds(target, tmp_path / "corpus")
    # What is compared includes addresses, which differ from run to run.
    repeatable = ("-seed=1", "-use_cmp=0", "-reload=0", f"-runs={RUNS[target]}")
    in_order = ",".join(sorted(map(str, corpus.iterdir())))
    log = fuzz(target, tmp_path, *repeatable, f"-seed_inputs={in_order}")
    first, last = (int(re.search(rf"{when} +cov: (\d+)", log)[1]) for when in ("INITED", "DONE"))
    assert last > first


@pytest.mark.parametrize("target", sorted(folder.name for folder in FOUND.glob("*")))
def test_what_was_found_stays_mended(tmp_path, target):
    inputs = sorted((FOUND / target).iterdir())
    assert fuzz(target, tmp_path, *inputs).count("Executed") == len(inputs)


def sealed_again(directory, scratch):
    (scratch / "loose").write_bytes(bytes(2) + loose_form.loosen(directory))
    fuzz("trace", scratch, "-max_len=0", scratch / "loose")
    return scratch / "case/input"


@pytest.mark.parametrize("name", ["memory", "check", "killed/whole"])
def test_a_loose_trace_gets_past_every_checksum(tmp_path, name):
    original = shutil.copytree(seeds.TRACES / name, tmp_path / "original")
    again = results_of(sealed_again(original, tmp_path))
    assert again["complete"]
    assert again["pools"] == results_of(original)["pools"]


def test_a_loose_database_is_read_like_its_original(tmp_path):
    original = service_databases.write(tmp_path / "original", service_databases.vllm())
    assert results_of(sealed_again(original, tmp_path)) == results_of(original)
