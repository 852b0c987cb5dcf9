"""What a release has made public stays: its names, and the meaning of its traces."""

import json
import shutil

import pytest

from compatibility.results import differences, results_of
from compatibility.surface import SURFACES, TRACES, listed
from harness import COMMAND, check


@pytest.mark.parametrize("surface", SURFACES)
def test_no_public_name_is_gone_and_each_new_one_is_listed(surface):
    names = {*SURFACES[surface]()}
    assert len(names) > 50
    assert sorted(listed(surface) - names) == []
    assert sorted(names - listed(surface)) == [], "run tests/compatibility/surface.py"


@pytest.mark.parametrize("name", sorted(each.name for each in TRACES.iterdir() if each.is_dir()))
def test_a_trace_of_the_first_version_gives_the_same_results(name, tmp_path):
    trace = shutil.copytree(TRACES / name, tmp_path / name)
    expected = json.loads((TRACES / f"{name}.json").read_text())
    assert list(differences(expected, results_of(trace))) == []
    check(COMMAND, "export", trace, "--to", "sqlite", "-o", tmp_path / "tables.db")


def test_a_changed_or_missing_value_is_a_difference_but_a_new_key_is_none():
    old = {"a": [{"b": 1}], "c": None}
    assert list(differences(old, {"a": [{"b": 1, "new": 2}], "c": None})) == []
    assert list(differences(old, {"a": [{"b": 2}]})) == [".a[0].b: 1 became 2", ".c is gone"]
    assert list(differences(old, {"a": [], "c": None})) == [".a: 1 entries became 0"]
