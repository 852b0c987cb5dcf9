"""The programs in examples/leaks and examples/healthy, run as a user would."""

import pytest

from harness import ROOT

GRAPH = ".grad_fn.<saved tensors>"

# The line that allocates, and the holder.
LEAKS = {
    "cached_method": (
        "self.pixels = np.ones((512, 512), np.float32)",
        "__main__.Image.brightness.<cache>[*][*].pixels",
    ),
    "class_attribute": (
        "self.frames.append(np.zeros((256, 256, 3), np.uint8))",
        "__main__.Episode.frames[*]",
    ),
    "closure": ("body = bytes(size)", "__main__.on_shutdown[*].<closure>.body"),
    "concatenation": (
        "self.scores = torch.cat([self.scores, scores.detach()])",
        "__main__.metric.scores",
    ),
    "evaluation_outputs": (
        "predictions.append(model(torch.randn(256, 64)))",
        "evaluate.<locals>.predictions[*]" + GRAPH,
    ),
    "forward_hook": ("loss = model(torch.randn(256, 64)).square().mean()", "__main__.acts[*]"),
    "hidden_state": ("state = cell(torch.randn(128, 32), state)", "__main__.state" + GRAPH),
    "kept_exception": (
        "batch = np.full((512, 512), np.nan)",
        "__main__.errors[*].__traceback__.<locals>.batch",
    ),
    "local_of_main": (
        'history.append({"time": time, "field": field.copy()})',
        "main.<locals>.history[*]['field']",
    ),
    "reference_cycle": ("self.features = np.ones(100_000)", "<cyclic garbage Request>.features"),
    "small_objects": ('seen[number] = (number, f"user-{number}")', "__main__.seen[*]"),
    "small_view": ("hidden = torch.randn(512, 512)", "__main__.first_tokens[*]"),
    "summed_loss": (
        "total += model(torch.randn(256, 64)).square().mean()",
        "__main__.total" + GRAPH,
    ),
}


def gallery(folder):
    paths = sorted((ROOT / "examples" / folder).glob("*.py"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@gallery("leaks")
def test_a_leak_has_its_line_and_its_holder(lab, path):
    source, holder = LEAKS[path.stem]
    line = [text.strip() for text in path.read_text().splitlines()].index(source) + 1
    report = lab.trace_python(path)
    assert report.kinds == ["growth"]
    (finding,) = report["findings"]
    assert (finding["where"]["file"], finding["where"]["line"]) == (str(path), line)
    assert finding["holder"] == holder

    first, second, *_ = report.result.stderr.strip().splitlines()
    assert first.startswith("growth: ")
    assert f"{path.name}:{line}" in first
    assert holder in second
    if path.stem == "forward_hook":
        assert first.startswith("growth: 1.0 MiB per step for 38 steps, allocated at ")
        assert first.endswith("(aten::addmm)")
        assert second == "held by __main__.acts[*]"


@gallery("healthy")
def test_a_healthy_program_has_no_finding(lab, path):
    report = lab.trace_python(path, env={"HF_HUB_DISABLE_TELEMETRY": "1"})
    assert (report["complete"], report["findings"]) == (True, [])
    # Silence counts only if there was something to judge.
    assert "too few steps" not in report.notes
    assert max(pool["allocations"] for pool in report["pools"]) > 200
    if path.stem == "trainer_fine_tuning":
        assert max(process["steps"] for process in report["processes"]) == 12
    if path.stem == "generation":
        (pool,) = report.pools("torch.cpu")
        # The checkpoint is mapped as one block, which is no single layer's.
        assert all(each["bytes"] < 10**7 for each in pool["peak_make_up"]["modules"])
        roles = {each["name"]: each["bytes"] for each in pool["peak_make_up"]["roles"]}
        # Keys and values of 768 floats in 6 layers, for a prompt of 4 and all but the last token.
        assert roles["KV cache"] == 2 * 768 * 4 * 6 * (4 + 31)
