"""What the memory is for: roles, module paths, forward lines and owner labels."""

import json
import textwrap

import pytest

MODEL = """\
import os, torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(500, 64)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 64)) for _ in range(2))
        self.head = nn.Linear(64, 500, bias=False)
        self.head.weight = self.embed.weight
        self.register_buffer("scale", torch.ones(64))

    def forward(self, tokens):
        hidden = self.embed(tokens) * self.scale # @embed
        for block in self.blocks:
            hidden = hidden + block(hidden) # @block
        return self.head(hidden) # @head

def train(model, batch=4, **options):
    optimizer = torch.optim.Adam(model.parameters(), **options)
    for _ in range(6):
        optimizer.zero_grad()
        model(torch.randint(500, (batch,))).square().mean().backward() # @backward
        optimizer.step()
    os.write(1, f"[{os.getpid()}, {len(optimizer.state)}]\\n".encode())
    return optimizer

torch.set_num_threads(1)
"""
BLOCK = 4 * (64 * 256 + 256 + 256 * 64 + 64)
WEIGHTS = 4 * 500 * 64 + 2 * BLOCK


def model_script(lab, text):
    return lab.script(MODEL + textwrap.dedent(text))


def slices(pool, by="roles", when="peak"):
    return {each["name"]: each["bytes"] for each in pool[f"{when}_make_up"][by]}


def assert_sizes(report, processes=1, weights=WEIGHTS, whens=("peak", "live")):
    trained = [json.loads(line) for line in report.result.stdout.splitlines()]
    assert len(trained) == processes
    for pid, tensors in trained:
        pool = report.pool("torch.cpu", pid=pid)
        # Adam has two moments for each weight, and a float that counts steps for each tensor.
        expected = {
            "weights": weights,
            "gradients": weights,
            "optimizer state": 2 * weights + 4 * tensors,
        }
        for when in whens:
            roles = slices(pool, when=when)
            assert {role: roles.get(role) for role in expected} == expected, (when, roles)
            assert sum(roles.values()) == pool[f"{when}_bytes"]
    assert report["findings"] == []


def test_plain_training(lab, torch_python):
    script = model_script(lab, "model = Net(); optimizer = train(model)")
    report = lab.trace(torch_python, script)
    assert_sizes(report)
    pool = report.pool("torch.cpu")
    assert slices(pool)["buffers"] == 256
    assert slices(pool)["temporaries"] > 0

    # A weight, its gradient and two moments; and two counters.
    modules = slices(pool, "modules", "live")
    assert modules["Net.blocks.1.0"] == 4 * 4 * (64 * 256 + 256) + 8
    assert modules["Net.blocks.0.2"] == 4 * 4 * (256 * 64 + 64) + 8

    (site,) = report.at("torch.cpu", script, "backward")
    by_line = {}
    for part in site["parts"]:
        mark = script.mark_at(part["forward"])
        by_line[mark] = by_line.get(mark, 0) + part["bytes"]
    assert by_line.pop("block") == 2 * BLOCK
    assert list(by_line.items()) in ([("embed", 128_000)], [("head", 128_000)])


def test_activations_at_the_peak_of_a_large_batch_in_a_function(lab):
    report = lab.trace_python(model_script(lab, "train(Net(), 4096)"))
    pool = report.pool("torch.cpu")
    roles, modules = slices(pool), slices(pool, "modules")
    assert (roles["weights"], roles["optimizer state"]) == (WEIGHTS, 2 * WEIGHTS + 4 * 9)
    assert roles["activations"] >= 4 * 4096 * (2 * 256 + 3 * 64 + 500)
    assert modules["Net.blocks.0.1"] == modules["Net.blocks.1.1"] == 4 * 4096 * 256
    assert roles.get("other", 0) <= 4096 * 8 + 100


def test_weights_that_were_loaded_for_inference(lab):
    text = """
        with torch.device("meta"):
            model = Net()
        state = {name: torch.ones(each.shape) for name, each in Net().state_dict().items()}
        state["head.weight"] = state["embed.weight"]
        model.load_state_dict(state, assign=True)
        with torch.inference_mode():
            output = model(torch.randint(500, (4096,)))
    """
    roles = slices(lab.trace_python(model_script(lab, text)).pool("torch.cpu"))
    assert (roles["weights"], roles["buffers"]) == (WEIGHTS, 256)
    assert not roles.keys() & {"gradients", "optimizer state"}


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.full)])
def test_torch_compile(lab, backend):
    text = f"model = torch.compile(Net(), backend='{backend}'); optimizer = train(model)"
    env = {"TORCHINDUCTOR_CACHE_DIR": str(lab.directory), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    report = lab.trace_python(model_script(lab, text), env=env)
    assert_sizes(report)
    assert "Net.blocks.1.0" in slices(report.pool("torch.cpu"), "modules")


def test_a_storage_of_several_modules_belongs_to_the_one_above_them(lab):
    text = """
        model = Net()
        size = sum(each.numel() for each in model.blocks[1].parameters())
        nn.utils.vector_to_parameters(torch.ones(size), model.blocks[1].parameters())
        with torch.no_grad():
            for _ in range(2):
                model(torch.randint(500, (4,)))
    """
    pool = lab.trace_python(model_script(lab, text)).pool("torch.cpu")
    modules = slices(pool, "modules", "live")
    assert (modules["Net.blocks.1"], modules["Net.embed"]) == (BLOCK, 128_000)
    assert slices(pool, when="live") == {"weights": WEIGHTS, "buffers": 256}


RANKS = """
    import torch.distributed as dist
    rank = int(os.fork() == 0)
    dist.init_process_group("gloo", init_method="file://" + os.path.abspath("store"),
                            rank=rank, world_size=2)
    model = Net()
    {}
    optimizer = train(model)
    dist.barrier()
    dist.destroy_process_group()
    if rank == 0:
        os.wait()
"""


def trace_ranks(lab, wrapping):
    script = model_script(lab, RANKS.format(wrapping))
    return lab.trace_python(script, env={"GLOO_SOCKET_IFNAME": "lo"})


@pytest.mark.parametrize("views", [False, pytest.param(True, marks=pytest.mark.full)])
def test_ddp(lab, views):
    wrapping = (
        f"model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view={views})"
    )
    report = trace_ranks(lab, wrapping)
    assert_sizes(report, 2, whens=["live"])
    for pool in report.pools("torch.cpu"):
        buckets = slices(pool, when="live").get("communication", 0)
        assert buckets == pytest.approx(0 if views else WEIGHTS, abs=1000)


def test_fsdp(lab):
    wrapping = (
        "from torch.distributed.fsdp import fully_shard; "
        "mesh = dist.device_mesh.init_device_mesh('cpu', (2,)); "
        "[fully_shard(each, mesh=mesh) for each in (*model.blocks, model)]"
    )
    assert_sizes(trace_ranks(lab, wrapping), 2, WEIGHTS // 2, whens=["live"])


def test_owners_in_python(lab):
    script = lab.script("""
        import accelscope, numpy, threading
        def block(mebibytes): return numpy.ones(mebibytes << 20, numpy.uint8)
        @accelscope.owner("decorated")
        def make(): return block(1)
        kept = [make()]
        with accelscope.owner("outer"):
            kept += [block(2), make()]
            thread = threading.Thread(target=lambda: kept.append(block(3)))
            thread.start(); thread.join()
            kept.append(block(4))
        accelscope.set_owner(kept[-1][100:], "relabelled")
        try:
            with accelscope.owner("failed"):
                raise ValueError
        except ValueError:
            kept.append(block(5))
        accelscope.set_owner(12345, "no block")
    """)
    pool = lab.trace_python(script).pool("host")
    expected = {"decorated": 1, "outer": 2, "outer/decorated": 1, "relabelled": 4}
    for when in ("peak", "live"):
        assert slices(pool, "owners", when) == {name: n << 20 for name, n in expected.items()}


@pytest.mark.parametrize(
    ("name", "labelling"),
    [
        (
            "program.c",
            """accelscope_owner owner = accelscope_owner_begin("cache");
               kept[0] = malloc(1 << 20);
               accelscope_owner_end(owner);
               accelscope_set_owner((uintptr_t)(kept[1] = malloc(2 << 20)) + 9, "table");""",
        ),
        (
            "program.cpp",
            """{ accelscope::Owner owner("cache"); kept[0] = malloc(1 << 20); }
               accelscope::set_owner(kept[1] = malloc(2 << 20), "table");""",
        ),
    ],
    ids=["c", "c++"],
)
def test_owners_in_native_code(lab, name, labelling):
    header = '#include "accelscope/accelscope.hpp"\n' * name.endswith(".cpp")
    text = f"{header}void* kept[3]; int main() {{ {labelling} kept[2] = malloc(3 << 20); }}"
    pool = lab.trace(lab.compile(text, name=name)).pool("host")
    assert slices(pool, "owners") == {"cache": 1 << 20, "table": 2 << 20}
