"""`export --to perfetto` and `chrome`, as Perfetto's trace processor reads them."""

import json

import pytest

from consumers import Timeline, export, sql
from harness import COMMAND, check


@pytest.fixture(params=["perfetto", "chrome"], scope="module")
def to(request):
    return request.param


@pytest.fixture(scope="module")
def timeline(served, to):
    return Timeline(export(to, served.trace))


def test_slices_keep_their_nanoseconds(served, timeline):
    rows = sql(
        export("sqlite", served.trace),
        "SELECT start_ns, end_ns - start_ns, name FROM spans WHERE end_ns NOT NULL ORDER BY 1",
    )
    names = {name for _, _, name in rows}
    assert names == {"arrive", "tokenize", "batch", "layer", "served", "reply"}
    shown = [each for each in timeline.slices if each.name in names]
    shift = rows[0][0] - shown[0].ts
    assert [(each.ts + shift, each.dur, each.name) for each in shown] == rows


def test_tasks_that_overlap_get_a_lane_each(timeline):
    first, second = timeline.named("tokenize")
    assert first.ts < second.ts < first.ts + first.dur < second.ts + second.dur
    assert first.track_id != second.track_id
    assert first.track == second.track == f"thread {first.pid}"
    assert [first.args, second.args] == [
        {"requests": "a", "length": 1},
        {"requests": "bb", "length": 2},
    ]


def test_what_nests_shares_a_track(timeline):
    batches, layers = timeline.named("batch"), timeline.named("layer")
    assert [each.depth for each in batches + layers] == [0, 0, 0, 1, 1, 1]
    assert len({each.track_id for each in batches + layers}) == 1
    assert batches[0].category == "Model"
    assert batches[0].args == {
        "requests[0]": "a",
        "requests[1]": "bb-0",
        "tokens[0]": 5,
        "tokens[1]": 7,
        "share": 0.5,
    }
    assert [each.args for each in timeline.named("cut off")] == [{"unfinished": 1}]
    steps = [each for each in timeline.slices if each.track == "steps"]
    assert [each.name for each in steps] == ["step 1", "step 2", "step 3"]
    for step, batch in zip(steps, batches, strict=True):
        assert step.ts < batch.ts < batch.ts + batch.dur < step.ts + step.dur


def test_flows_follow_each_request_between_processes(timeline):
    def request(each):
        return each.args.get("requests", "")

    flows = [
        (one.name, other.name, request(one) or request(other), one.pid != other.pid)
        for one, other in timeline.flows
    ]
    batch_to_batch = [("batch", "batch", "", False)] * 4
    assert sorted(flows) == sorted(
        [
            ("arrive", "tokenize", "a", False),
            ("tokenize", "batch", "a", True),
            ("batch", "reply", "a", True),
            ("arrive", "tokenize", "bb", False),
            ("tokenize", "link", "bb", False),
            ("link", "batch", "", True),
            ("batch", "reply", "bb-0", True),
            *batch_to_batch,
        ]
    )


def test_counters_are_thinned_but_keep_the_peak(served, timeline):
    assert timeline.values("Queue depth") == [-0.5, 0.5, 1.5]
    pool, live = served.pool("cache"), timeline.values("cache:1 live")
    assert (max(live), live[-1]) == (pool["peak_bytes"], pool["live_bytes"]) == (7000, 1000)
    milliseconds = sum(each.dur for each in timeline.named("batch")) / 1e6
    assert len(live) <= 3 * (milliseconds + 8)


def test_device_work(lab, cuda, to):
    program = cuda.compile(
        lab,
        """
        void scale(void) {}
        int main() {
          void** __cudaRegisterFatBinary(void*);
          char *block, *name = "_Z5scalePfi", host[100];
          void** binary = __cudaRegisterFatBinary("binary");
          __cudaRegisterFunction(binary, scale, name, name, -1, 0L, 0L, 0L, 0L, 0L);
          dim3 one = {1, 1, 1};
          OK(cudaSetDevice(1));
          OK(cudaMalloc(&block, 1000));
          OK(cudaMemcpy(block, host, 100, cudaMemcpyHostToDevice));
          OK(cudaLaunchKernel(scale, one, one, 0, 0, 0));
          GIVES(cudaErrorMemoryAllocation, cudaMalloc(&block, 1L << 50));
          accelscope_counter("", "odd", 0.0 / 0.0);
        }
        """,
    )
    trace = cuda.trace(lab, program).trace
    result = check(COMMAND, "export", trace, "--to", to, "-o", lab.directory / "out")
    assert "left out 1 counter value" in result.stderr
    timeline = Timeline(lab.directory / "out")
    work = [each for each in timeline.slices if each.track == "cuda:1 stream 0x0"]
    assert [(each.name, each.args.get("bytes")) for each in work] == [
        ("copy to device", 100),
        ("scale(float*, int)", None),
    ]
    assert timeline.named("out of memory")[0].args == {"pool": "cuda:1", "bytes": 1 << 50}
    assert timeline.values("cuda:1 live") == [1000]


def test_names_stay_text(hostile, to):
    timeline = Timeline(export(to, hostile.trace))
    name = hostile.name
    assert [each.name for each in timeline.slices] == [name] * 3
    assert sorted(timeline.slices[0].args.values()) == [name, name]
    assert len(timeline.flows) == 1
    assert (timeline.values(name), timeline.values(name + " live")) == ([1], [77])


def test_the_schema_knows_every_field(served):
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

    trace = Trace.FromString(export("perfetto", served.trace).read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size > 0


def test_chrome_is_strict_json_that_starts_at_the_earliest_input(served, hostile, tmp_path):
    earliest = min(each["traces"][0]["start_unix_ns"] for each in (served, hostile))
    for inputs in ([served.trace, hostile.trace], [hostile.trace, served.trace]):
        text = export("chrome", *inputs, output=tmp_path / "out").read_bytes().decode()
        file = json.loads(text, parse_constant=pytest.fail)
        assert min(event["ts"] for event in file["traceEvents"] if event["ph"] != "M") == 0
        assert int(file["otherData"]["start_unix_ns"]) >= earliest
