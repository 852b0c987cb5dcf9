"""Kernels for test_triton.py, in one process since PyTorch is slow to load.

A line that is marked must be accused, and no other. Results are asserted here.
"""

import contextlib
import ctypes
import io
import threading

import numpy as np
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

RELEASE = tuple(int(part) for part in triton.__version__.split(".")[:2])


def scenario(function):
    function()


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


def zeros(*shape, dtype=torch.float32):
    return torch.zeros(*shape, dtype=dtype, device="cuda")


@triton.jit
def copy(source, out, n):
    offsets = tl.arange(0, 64)
    tl.store(out + offsets, tl.load(source + offsets, mask=offsets < n), mask=offsets < n)


def read(tensor):
    """All of a contiguous tensor, which must have been written."""
    copy[(1,)](tensor, torch.empty_like(tensor), tensor.numel())


@scenario
def a_store_into_a_neighbour_is_dropped():
    @triton.jit
    def neighbour(first, second, distance):
        tl.store(first + distance, 1.0)  # @neighbour
        tl.store(first - 1 + tl.arange(0, 2), 2.0)  # @before
        tl.store(tl.where(tl.arange(0, 2) == 0, first + 1, second + 1), 3.0)

    first, second = zeros(4), zeros(4)
    neighbour[(1,)](first, second, (second.data_ptr() - first.data_ptr()) // 4)
    assert first.tolist() + second.tolist() == [2, 3, 0, 0, 0, 3, 0, 0]


@scenario
def atomics_and_helpers_are_checked():
    @triton.jit
    def helper(pointer):
        return tl.load(pointer)  # @helper

    @triton.jit
    def atomics(x, nothing):
        tl.atomic_add(x + 2, 1)  # @add
        tl.atomic_cas(x + 2, 0, 1)  # @swap
        tl.store(x, helper(x + 1) + helper(x + 2) + 5)
        tl.store(nothing, 1.0)  # @nothing

    x = zeros(2, dtype=torch.int32)
    atomics[(1,)](x, empty(0))
    assert x.tolist() == [5, 0]


@scenario
def a_million_errors_are_one_finding():
    @triton.jit
    def million(x):
        tl.load(x + 1 + tl.program_id(0) * 65536 + tl.arange(0, 65536))  # @million

    for _ in range(2):
        million[(8,)](zeros(1))


@scenario
def addresses():
    @triton.jit
    def through_integers(x, address, out):
        again = (x.to(tl.int64) + 4).to(tl.pointer_type(tl.float32))
        tl.store(out, x.to(tl.int64))
        tl.store(again, 1.0)
        tl.store(again + 1, 1.0)  # @round-trip
        tl.store(address.to(tl.int64).to(tl.pointer_type(tl.float32)), 1.0)  # @wild

    x, out = zeros(2), zeros(1, dtype=torch.int64)
    through_integers[(1,)](x, 4096, out)
    assert (x.tolist(), out.item()) == ([0, 1], x.data_ptr())

    @triton.jit
    def resized(x):
        tl.load(x + 3)  # @resized

    x = zeros(4)
    x.untyped_storage().resize_(0)
    resized[(1,)](x)


@scenario
def overflow_is_a_fault_only_in_an_offset():
    @triton.jit
    def overflow(x, stride, wide: tl.int64, out):
        rows = tl.arange(0, 4)
        tl.store(x + rows * wide, 1, mask=rows < 3)
        tl.store(x + rows * stride, 1, mask=rows < 2)
        tl.store(x + (rows * stride + 7 & 255), 1)
        column = rows[:, None]
        tl.store(x + (column * stride).to(tl.int64), 1, mask=column < 3)  # @widened-late
        tl.store(out + rows, rows * stride)

    overflow[(1,)](empty(2**31 + 1, dtype=torch.int8), 2**30, 2**30, zeros(4, dtype=torch.int32))


@scenario
def whoever_writes_a_tensor_initialises_it():
    def by_thread(x):
        thread = threading.Thread(target=lambda: x.fill_(251))
        thread.start()
        thread.join()

    for write in (
        lambda x: x.fill_(251),
        lambda x: x.data.copy_(torch.full([5], 251)),
        lambda x: torch.add(zeros(5, dtype=torch.uint8), 251, out=x),
        lambda x: [x[::2].fill_(251), x[1::2].fill_(251)],
        lambda x: x.index_fill_(0, torch.arange(5), 251),
        lambda x: torch._foreach_zero_([x]),
        lambda x: ctypes.memset(x.data_ptr(), 0, 5),
        lambda x: copy[(1,)](zeros(5, dtype=torch.uint8) + 251, x, 5),
        by_thread,
    ):
        x = empty(5, dtype=torch.uint8)
        write(x)
        read(x)
    x = torch.empty(64)
    x.numpy()[:] = np.linspace(-1, 1, 64)
    read(x)


@scenario
def what_is_left_unwritten_is_exact():
    @triton.jit
    def partly(sliced, scattered, viewed, word):
        tl.sum(tl.load(sliced + tl.arange(0, 8)))  # @sliced
        tl.sum(tl.load(scattered + tl.arange(0, 8)))  # @scattered
        tl.sum(tl.load(viewed + tl.arange(0, 8)))  # @viewed
        tl.store(word.to(tl.pointer_type(tl.int8)), 1)
        tl.store(word, tl.load(word))  # @word

    sliced, scattered = empty(8, dtype=torch.int8), empty(8)
    sliced[:7] = 0
    scattered[torch.tensor([0, 1, 2, 3, 5, 6])] = 1.0
    partly[(1,)](sliced, scattered, scattered.new_empty(2, 4).unsqueeze_(0), empty(1))


@scenario
def a_copy_of_an_empty_tensor_is_empty():
    @triton.jit
    def copies(moved, converted):
        tl.sum(tl.load(moved + tl.arange(0, 4)))  # @moved
        tl.sum(tl.load(converted + tl.arange(0, 2)))  # @converted

    copies[(1,)](torch.empty(4).cuda(), torch.empty(2).to("cuda", torch.half).clone())
    by_operator, by_kernel = torch.empty(2, 5, dtype=torch.uint8), empty(5, dtype=torch.uint8)
    by_numpy = torch.empty(5)
    by_operator.fill_(251)
    copy[(1,)](by_operator.cuda(), by_kernel, 5)
    by_numpy.numpy()[:] = 1
    for written in (by_operator, by_kernel, by_numpy):
        read(written.clone().cuda())
    assert by_numpy.cuda().tolist() == [1] * 5


@scenario
def an_unwritten_value_that_is_thrown_away_is_only_a_warning():
    @triton.jit
    def selects(x, out):
        i = tl.arange(0, 4)
        tl.store(out + i, tl.where(i < 3, -tl.load(x + i).to(tl.float16) * 2, 0))  # @discarded
        tl.store(out + i, tl.load(x + i), mask=i < 3)  # @masked
        tl.store(out + i, tl.where(i > 0, tl.load(x + i) * 2, 0))  # @selected
        both = tl.load(x + i)  # @also-summed
        tl.store(out + i, tl.where(i < 3, both, 0) + tl.sum(both))

    x = empty(4)
    x[:3] = 1
    selects[(1,)](x, empty(4))


@scenario
def a_custom_operator_is_followed_inside():
    @triton.jit
    def inside(x):
        tl.sum(tl.load(x + tl.arange(0, 2)))  # @custom

    def half_written(x):
        assert (x + 1).is_cuda
        copy[(1,)](zeros(1), x, 1)

    library = torch.library.Library("scenarios", "DEF")
    library.define("half_written(Tensor(a!) x) -> ()")
    library.impl("half_written", half_written, "CUDA")
    x = empty(2)
    torch.ops.scenarios.half_written(x)
    inside[(1,)](x)


@scenario
def races():
    @triton.jit
    def shared(same, differing, shifted, counter):
        program = tl.program_id(0) + 2 * tl.program_id(1)
        tl.store(same, 1.0)  # @same
        tl.store(differing, program)  # @differing
        value = tl.load(shifted + program + 1)  # @shifted-read
        tl.store(shifted + program, value)  # @shifted
        tl.atomic_add(counter, 1)

    shared[(2, 2)](zeros(1), zeros(1), zeros(5), zeros(1))

    @triton.jit
    def locked(lock, total, ORDER: tl.constexpr):
        while tl.atomic_cas(lock, 0, 1, sem=ORDER) == 1:
            pass
        if ORDER == "relaxed":
            tl.store(total, tl.program_id(0))  # @relaxed
        else:
            tl.store(total, tl.load(total) + 1)
        tl.atomic_xchg(lock, 0, sem=ORDER)

    for order in ("relaxed", "acq_rel"):
        total = zeros(1)
        locked[(5,)](zeros(1, dtype=torch.int32), total, order)
    assert total.item() == 5


@scenario
def waiting():
    @triton.jit
    def waits(flags, out, step):
        other = tl.program_id(0) + step
        if (other >= 0) & (other < 3):
            while tl.atomic_add(flags + other, 0) + tl.atomic_or(flags + 3, 0) == 0:  # @spin
                pass
            tl.load(out + other)
        tl.store(out + tl.program_id(0), 1.0)
        tl.atomic_xchg(flags + tl.program_id(0), 1)

    for step in (-1, 1):
        out = empty(3)
        waits[(3,)](zeros(4, dtype=torch.int32), out, step)
        read(out)

    @triton.jit
    def repeats(x):
        for _ in range(300):
            tl.atomic_max(x, 0)

    repeats[(1,)](zeros(1, dtype=torch.int32))


@scenario
def autotuning_leaves_one_launch_behind():
    configs = [triton.Config({"BLOCK": n}, num_warps=w) for n in (2, 4, 8) for w in (2, 4)]

    @triton.autotune(configs, key=[])
    @triton.heuristics({"STEP": lambda arguments: 1})
    @triton.jit
    def tuned(x, out, BLOCK: tl.constexpr, STEP: tl.constexpr):
        tl.static_assert(BLOCK > 2)
        tl.store(x, tl.load(x) + STEP)
        tl.store(out + tl.arange(0, BLOCK), 1.0)

    @triton.jit
    def after_tuning(out):
        tl.sum(tl.load(out + tl.arange(0, 8)))  # @untuned

    x, out = zeros(1), empty(8)
    tuned[(1,)](x, out)
    assert (x.item(), tuned.best_config.kwargs) == (1, {"BLOCK": 4})
    after_tuning[(1,)](out)
    assert triton.testing.do_bench(lambda: tuned[(1,)](x, out)) > 0


@scenario
def devices_behave_like_devices():
    import torch_npu  # noqa: F401

    host = torch.ones(4) * 2
    for name in ("cuda", "npu"):
        module = getattr(torch, name)
        assert module.is_available()
        x = getattr(host, name)()
        assert x.device == torch.device(name, 0) == (x + 1).device == x.to(name).device
        assert x.to(name) is x
        with module.device(x.device), module.stream(module.Stream()):
            copy[(1,)](torch.zeros(4, device=f"{name}:0"), x, 4)
        module.synchronize()
        assert (x.cpu().device.type, x.tolist(), host.tolist()) == ("cpu", [0] * 4, [2] * 4)
    assert torch.as_tensor(host, device="cuda").data_ptr() != host.data_ptr()
    assert not host.is_cuda
    assert host.type_as(zeros(1)).is_cuda
    saved = io.BytesIO()
    torch.save([host, torch.zeros], saved)
    saved.seek(0)
    assert torch.load(saved, map_location="cuda", weights_only=False)[0].is_cuda
    torch.cuda.set_rng_state(torch.cuda.get_rng_state())
    with torch.device("cuda"):
        assert torch.randn(2, generator=torch.Generator("cuda")).is_cuda
    assert triton.runtime.driver.active.get_current_target().backend == "cuda"

    class Copy(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.clone()

        @staticmethod
        def backward(context, gradient):
            assert gradient.is_cuda
            out = torch.empty(gradient.shape, device=gradient.device)
            copy[(1,)](gradient.contiguous(), out, out.numel())
            return out

    model = torch.nn.Linear(3, 2).cuda()
    Copy.apply(model(zeros(4, 3))).sum().backward()
    assert model.bias.grad.tolist() == [4, 4]


@scenario
def kernels_compute_what_compiled_ones_do():
    product = tl.dot

    @triton.jit
    def compute(x, out, scale, n):
        offsets = tl.arange(0, 16)
        tile = tl.load(x + offsets[:, None] * 16 + offsets[None, :])
        total = tl.zeros([16, 16], tl.float32)
        for step in range(n):
            total += libdevice.tanh(product(tile, -tile * tile) / 16) * step.to(tl.float32)
        total += tl.load(x + offsets, (n < 0) & (offsets < 8), 0.0)
        total = min(total * scale.to(tl.float32), 0.5)
        tl.store(out + offsets[:, None] * 16 + offsets[None, :], total)

    x = torch.randn(16, 16, dtype=torch.bfloat16, device="cuda")
    out = torch.empty_like(x)
    compiled = compute.warmup(x, out, 0.5, 3, grid=(1,))
    compiled[(1, 1, 1)](x, out, 0.5, 3)
    expected = (torch.tanh(x.float() @ (-x * x).float() / 16) * 1.5).clamp(max=0.5)
    torch.testing.assert_close(out, expected.bfloat16())


@scenario
def descriptors():
    if RELEASE < (3, 5):
        return
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def described(source, pair):
        tile = source.load([4, 0])  # @descriptor
        pair[0].atomic_add([4, 0], tile)
        tl.store(pair[1] + 1, 1.0)  # @tuple

    x, out = zeros(6, 4) + 1, zeros(6, 4)
    too_tall = TensorDescriptor(x, [7, 4], [4, 1], [4, 4])
    described[(1,)](too_tall, (TensorDescriptor.from_tensor(out, [4, 4]), zeros(1)))
    assert out.sum(1).tolist() == [0, 0, 0, 0, 4, 4]


@scenario
def what_cannot_be_interpreted_is_named():
    @triton.jit
    def assembly(x):
        tl.load(x + 1)  # @before-assembly
        tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [tl.load(x)], tl.float32, True, 1)

    with contextlib.suppress(triton.InterpreterError):
        assembly[(1,)](zeros(1))
        raise AssertionError
    for grid in ((-1,), (1, 1, 1, 1), (2**31, 2**31)):
        with contextlib.suppress(ValueError):
            assembly[grid](zeros(1))
            raise AssertionError
    assembly[(0,)](zeros(1))


print("all ran")
