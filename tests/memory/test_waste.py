"""`run --waste` on real PyTorch. Each case is a forked child, which has a peak of its own."""

import pytest

from harness import Lab, pick

MIB = 1 << 20

CASES = """
    import os
    import torch

    torch.set_num_threads(1)
    MIB = 1 << 18

    def spike(size=8):
        torch.ones(size * MIB).sum()  # @spike

    def early():
        buffer = torch.zeros(4 * MIB)  # @early
        spike()
        buffer.add_(1)  # @early-use

    def early_mended():
        spike()
        buffer = torch.zeros(4 * MIB)
        buffer.add_(1)

    def late():
        data = torch.ones(4 * MIB)  # @late
        data[5:].sum()  # @late-use
        spike()
        del data  # @late-free

    def late_mended():
        data = torch.ones(4 * MIB)
        data[5:].sum()
        del data
        spike()

    def idle():
        data = torch.ones(4 * MIB)  # @idle
        data.sum()  # @idle-before
        spike()
        torch._foreach_add_([data], 1)  # @idle-after

    def idle_mended():
        data = torch.ones(4 * MIB)
        data.sum()
        torch._foreach_add_([data], 1)
        del data
        spike()

    def off_peak():
        late()
        spike(16)

    def bounded():
        late()
        spike(11)

    def repeated():
        for _ in range(5):
            late()

    def ranked():
        small = torch.ones(MIB)  # @small
        small.sum()
        late()

    def needed_throughout():
        data = torch.ones(4 * MIB)
        for _ in range(3):
            torch.cat([data, data]).add_(1)[: 4 * MIB].add_(data)

    def like():
        data = torch.ones(1).expand(4 * MIB)
        buffer = torch.zeros_like(data)  # @like
        spike()
        buffer.add_(1)

    def saved_for_backward():
        weight = torch.ones(1, requires_grad=True)
        loss = weight.expand(4 * MIB).exp().sum()  # @saved
        spike(16)
        loss.backward()  # @backward

    def odd_tensors():
        sparse = torch.eye(3).to_sparse()
        (sparse + sparse).to_dense()[None, torch.tensor([0])]
        torch.ones(3, device="meta") + 1
        torch.nn.functional.layer_norm(torch.ones(0, 3), [3])
        torch.empty(0).set_(torch.ones(3).untyped_storage())

    def compiled():
        late()
        torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1))

    for case in [
        early, early_mended, late, late_mended, idle, idle_mended, off_peak, bounded, repeated,
        ranked, needed_throughout, like, saved_for_backward, odd_tensors, compiled,
    ]:
        if (pid := os.fork()) == 0:
            case()
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
        print(case.__name__, pid)

    kept = torch.ones(4 * MIB)  # @kept
    kept.sum()
    spike()
    print("kept", os.getpid())
"""


class Cases:
    def __init__(self, lab):
        self.script = lab.script(CASES)
        self.report = lab.trace_python("-u", self.script, options=["--waste"])
        self.pids = dict(line.split() for line in self.report.result.stdout.splitlines())

    def findings(self, case):
        return [each for each in self.report["findings"] if each["pid"] == int(self.pids[case])]

    def gains(self, case):
        return [
            (each["kind"], self.script.mark_at(each["where"]), round(each["bytes"] / MIB, 2))
            for each in self.findings(case)
        ]

    def related(self, case):
        (finding,) = self.findings(case)
        return {each["role"]: self.script.mark_at(each["where"]) for each in finding["related"]}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(Lab(tmp_path_factory.mktemp("waste").resolve()))


@pytest.mark.parametrize(
    ("case", "kind", "related"),
    [
        ("early", "early-allocation", {"first used": "early-use"}),
        ("late", "late-free", {"last used": "late-use", "released": "late-free"}),
        ("idle", "idle-memory", {"last used": "idle-before", "next used": "idle-after"}),
    ],
)
def test_each_kind_and_its_mended_twin(cases, case, kind, related):
    assert cases.gains(case) == [(kind, case, 4)]
    assert cases.related(case) == {**related, "peak reached": "spike"}
    assert pick(cases.findings(case)[0], "severity", "pool") == ("note", "torch.cpu")
    assert cases.gains(f"{case}_mended") == []


def test_waste_away_from_the_peak_is_left_out(cases):
    assert cases.gains("off_peak") == []


def test_the_next_highest_instant_bounds_the_gain(cases):
    assert cases.gains("bounded") == [("late-free", "late", 1)]


def test_a_line_is_mended_in_every_iteration_at_once(cases):
    assert cases.gains("repeated") == [("late-free", "late", 4)]
    assert cases.findings("repeated")[0]["count"] == 5


def test_the_largest_gain_comes_first(cases):
    assert cases.gains("ranked") == [("late-free", "late", 4), ("late-free", "small", 1)]


def test_a_tensor_that_must_be_back_at_the_peak_is_not_idle(cases):
    assert cases.gains("needed_throughout") == []


def test_taking_a_shape_is_no_use(cases):
    assert cases.gains("like") == [("early-allocation", "like", 4)]


def test_the_backward_pass_is_a_use(cases):
    assert cases.gains("saved_for_backward") == [("idle-memory", "saved", 4)]
    assert cases.related("saved_for_backward")["next used"] == "backward"


def test_a_tensor_that_is_never_freed(cases):
    assert cases.gains("kept") == [("late-free", "kept", 4)]
    assert "released" not in cases.related("kept")


def test_compiled_code_is_not_judged(cases):
    assert cases.gains("compiled") == []
    (note,) = (each for each in cases.report["notes"] if "waste" in each)
    assert "torch.compile" in note
