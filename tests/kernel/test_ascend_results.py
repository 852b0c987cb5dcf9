"""Ascend C's instructions, against NumPy.

Each case is a stretch of a kernel that has `a` and `b` in UB and computes `r`. All have 512
elements, and `r` starts as 7s, so that what a mask leaves out shows.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from harness import Lab
from kernel.ascend_programs import build

SIZE = 512
DTYPES = {
    "half": np.float16,
    "float": np.float32,
    "bfloat16_t": np.uint16,
    **{
        f"{name}_t": np.dtype(name)
        for name in ("int8", "uint8", "int16", "uint16", "int32", "int64")
    },
}
f16, f32 = np.float16, np.float32


@dataclass
class Case:
    source: str
    code: str
    expect: object  # From `a`, `b` and `r`: the start of the new `r`.
    result: str = ""
    inputs: object = None
    is_rounded_twice: bool = False  # By NumPy, whose functions are not exact.


def from_bfloat(bits):
    return (bits.astype(np.uint32) << 16).view(f32)


def to_bfloat(values):
    bits = values.astype(f32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def places(lanes, repeats, block_stride, repeat_stride, per_block):
    """The elements that a mask and an operand's strides stand for."""
    lanes = np.array(lanes)
    blocks = np.arange(repeats)[:, None] * repeat_stride + lanes // per_block * block_stride
    return (blocks * per_block + lanes % per_block).ravel()


def put(r, where, values):
    r[where] = values
    return r


def bits_of(low, high=0):
    return [lane for lane in range(128) if (high << 64 | low) >> lane & 1]


def tree_sum(values):
    """Of the last axis, in pairs."""
    while values.shape[-1] > 1:
        values = values[..., 0::2] + values[..., 1::2]
    return values[..., 0]


def masked(values, lanes):
    return np.where(np.arange(values.shape[-1]) < lanes, values, 0).astype(values.dtype)


def packed(conditions):
    return np.packbits(conditions, bitorder="little")


def unpacked(values):
    return np.unpackbits(values.view(np.uint8), bitorder="little").astype(bool)


def with_index(values, indices):
    word = np.dtype(f"u{values.itemsize}")
    return np.stack([values, np.array(indices, word).view(values.dtype)], axis=-1).ravel()


def directed(values, mode):
    """Floats to halves, by looking at the two neighbours."""
    near = values.astype(f16)
    below = np.where(near > values, np.nextafter(near, f16(-np.inf)), near)
    above = np.where(near < values, np.nextafter(near, f16(np.inf)), near)
    inward, outward = np.where(values < 0, above, below), np.where(values < 0, below, above)
    is_tie = values.astype(float) - below == above.astype(float) - values
    return {
        "RINT": near,
        "FLOOR": below,
        "CEIL": above,
        "TRUNC": inward,
        "ROUND": np.where(is_tie, outward, near),
        "ODD": np.where(inward.view(np.uint16) & 1, inward, outward),
    }[mode]


def edges_of_half(random):
    halves = random.integers(0, 0x7BFF, SIZE).astype(np.uint16).view(f16)
    step = np.spacing(halves).astype(f32) * random.choice([0, 0.25, 0.5, 0.75], SIZE).astype(f32)
    values = (halves + step) * random.choice([-1, 1], SIZE).astype(f32)
    return put(values, slice(8), [0, 2**-25, 3 * 2**-25, -(2**-26), 65519, 1e6, -1e6, 1e-30])


def quarters(random):
    return random.integers(-1200, 1200, SIZE) / 4


def positive(random):
    return random.uniform(0.1, 9, SIZE)


def few_values(random):
    return random.integers(-2, 3, SIZE)


def any_bits(random):
    return random.integers(-(2**62), 2**62, SIZE) >> random.integers(0, 40, SIZE)


ROUNDINGS = {
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "ROUND": lambda a: np.trunc(a + np.copysign(0.5, a)),
}
BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
}
UNARY = {
    "Exp": np.exp,
    "Ln": np.log,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Rsqrt": lambda a: a**-0.5,
}
RELATIONS = {
    "LT": np.less,
    "GT": np.greater,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GE": np.greater_equal,
    "NE": np.not_equal,
}
ODD_LANES = bits_of(0x69A569A569A569A5, 0x8000000000000001)
ODD_MASK = "uint64_t mask[] = {0x69A569A569A569A5, 0x8000000000000001};"
PLACE_R, PLACE_A, PLACE_B = (
    places(ODD_LANES, 2, *strides, 16) for strides in [(2, 16), (1, 8), (0, 1)]
)
OUT = "hand_over<HardEvent::MTE3_MTE2>(); DataCopy(r, out, 512);"

CASES = {
    **{
        f"{name}_{kind}": Case(kind, f"{name}(r, a, b, 301);", lambda a, b, r, f=f: f(a, b)[:301])
        for name, f in BINARY.items()
        for kind in ("half", "float", "int16_t", "int32_t")
    },
    **{
        f"{name}s": Case(
            "half", f"{name}s(r, a, half(1.5), 301);", lambda a, b, r, f=f: f(a, f16(1.5))[:301]
        )
        for name, f in BINARY.items()
        if name != "Sub"
    },
    **{
        name: Case(
            "float",
            f"{name}(r, a, 500);",
            lambda a, b, r, f=f: f(a)[:500],
            inputs=positive,
            is_rounded_twice=True,
        )
        for name, f in UNARY.items()
    },
    "Div": Case("half", "Div(r, a, b, 512);", lambda a, b, r: a / b),
    "half_overflows": Case("half", "Muls(r, a, half(30000), 512);", lambda a, b, r: a * f16(30000)),
    "operators": Case("float", "r = a * b; r = r - a;", lambda a, b, r: a * b - a),
    "Abs": Case("half", "Abs(r, a, 512);", lambda a, b, r: abs(a)),
    "Relu": Case("int32_t", "Relu(r, a, 512);", lambda a, b, r: np.maximum(a, 0)),
    "LeakyRelu": Case(
        "float", "LeakyRelu(r, a, 0.1f, 512);", lambda a, b, r: np.where(a < 0, a * f32(0.1), a)
    ),
    "AddRelu": Case("half", "AddRelu(r, a, b, 512);", lambda a, b, r: np.maximum(a + b, 0)),
    "SubRelu": Case(
        "int16_t", "SubRelu(r, a, b, 512);", lambda a, b, r: np.maximum(a - b, 0), inputs=quarters
    ),
    "Axpy": Case(
        "half", "Axpy(r, a, half(3), 512);", lambda a, b, r: a.astype(f32) * 3 + r, "float"
    ),
    "MulAddDst": Case(
        "float", "MulAddDst(r, a, b, 512);", lambda a, b, r: a * b + r, inputs=quarters
    ),
    "FusedMulAdd": Case(
        "float", "FusedMulAdd(r, a, b, 512);", lambda a, b, r: a * r + b, inputs=quarters
    ),
    "MulAddRelu": Case(
        "float",
        "MulAddRelu(r, a, b, 512);",
        lambda a, b, r: np.maximum(a * r + b, 0),
        inputs=quarters,
    ),
    "MulCast": Case("half", "MulCast(r, a, b, 512);", lambda a, b, r: np.rint(a * b), "int8_t"),
    "logic": Case(
        "uint16_t",
        "And(r, a, b, 512); Not(r, r, 512); Or(r, r, a, 256);",
        lambda a, b, r: np.r_[(~(a & b) | a)[:256], ~(a & b)[256:]],
    ),
    "ShiftLeft": Case("uint16_t", "ShiftLeft(r, a, 3, 512);", lambda a, b, r: a << 3),
    "ShiftRight": Case("int32_t", "ShiftRight(r, a, 5, 512);", lambda a, b, r: a >> 5),
    "ShiftRight_rounds": Case(
        "int16_t",
        "ShiftRight(r, a, 5, 128, 4, {}, true);",
        lambda a, b, r: (a.astype(int) + 16) >> 5,
    ),
    "bfloat_add": Case(
        "bfloat16_t",
        "Add(r, a, b, 512);",
        lambda a, b, r: to_bfloat(from_bfloat(a) + from_bfloat(b)),
    ),
    "bfloat_scalars": Case(
        "float",
        "for (int i = 0; i < 512; ++i) r.SetValue(i, ToBfloat16(a.GetValue(i)));",
        lambda a, b, r: to_bfloat(a),
        "bfloat16_t",
    ),
    "bit_mask": Case(
        "half",
        ODD_MASK + "Add(r, a, b, mask, 2, {2, 1, 0, 16, 8, 1});",
        lambda a, b, r: put(r, PLACE_R, a[PLACE_A] + b[PLACE_B]),
    ),
    "length_mask": Case(
        "float",
        "Adds(r, a, 1.0f, 20, 3, {1, 2, 9, 16});",
        lambda a, b, r: put(
            r, places(range(20), 3, 1, 9, 8), a[places(range(20), 3, 2, 16, 8)] + 1
        ),
    ),
    "preset_mask": Case(
        "float",
        "SetVectorMask<float>(10); Abs<float, false>(r, a, MASK_PLACEHOLDER, 2, {}); ResetMask();",
        lambda a, b, r: put(r, np.r_[:10, 64:74], abs(a[np.r_[:10, 64:74]])),
    ),
    "counter_mask": Case(
        "half",
        """SetMaskCount(); SetVectorMask<half, MaskMode::COUNTER>(300);
        Mul<half, false>(r, a, b, MASK_PLACEHOLDER, 1, {}); SetMaskNorm(); ResetMask();""",
        lambda a, b, r: (a * b)[:300],
    ),
    "repeats_accumulate": Case(
        "int32_t",
        "Add(r, a, r, 64, 8, {1, 1, 1, 0, 8, 0});",
        lambda a, b, r: a.reshape(8, 64).sum(0, dtype=np.int32) + 7,
    ),
    "no_elements": Case(
        "float",
        "Add(r, a, b, 0); Add(r, a, b, 64, 0, {}); Add(r, a, b, 0, 1, {});",
        lambda a, b, r: r,
    ),
    "Duplicate": Case(
        "bfloat16_t", "Duplicate(r, bfloat16_t(1.5f), 37);", lambda a, b, r: np.full(37, 0x3FC0)
    ),
    "Duplicate_masked": Case(
        "half",
        ODD_MASK + "Duplicate(r, half(2), mask, 2, 2, 16);",
        lambda a, b, r: put(r, PLACE_R, 2),
    ),
    "CreateVecIndex": Case(
        "int32_t", "CreateVecIndex(r, -5, 200);", lambda a, b, r: np.arange(-5, 195)
    ),
    "Copy": Case(
        "half",
        ODD_MASK + "Copy(r, a, mask, 2, {2, 1, 16, 8});",
        lambda a, b, r: put(r, PLACE_R, a[PLACE_A]),
    ),
    **{
        f"float_to_half_{mode}": Case(
            "float",
            f"Cast(r, a, RoundMode::CAST_{mode}, 512);",
            lambda a, b, r, mode=mode: directed(a, mode),
            "half",
            edges_of_half,
        )
        for mode in (*ROUNDINGS, "ODD")
    },
    **{
        f"half_to_int8_{mode}": Case(
            "half",
            f"Cast(r, a, RoundMode::CAST_{mode}, 512);",
            lambda a, b, r, f=f: f(a).clip(-128, 127),
            "int8_t",
            quarters,
        )
        for mode, f in ROUNDINGS.items()
    },
    "float_to_float": Case(
        "float", "Cast(r, a, RoundMode::CAST_FLOOR, 512);", lambda a, b, r: np.floor(a)
    ),
    "half_to_float": Case(
        "half",
        "Cast(r, a, RoundMode::CAST_NONE, 60, 8, {1, 1, 8, 4});",
        lambda a, b, r: put(r, np.arange(512) % 64 < 60, a[np.arange(512) % 64 < 60]),
        "float",
        edges_of_half,
    ),
    "float_to_bfloat": Case(
        "float",
        "Cast(r, a, RoundMode::CAST_RINT, 512);",
        lambda a, b, r: to_bfloat(a),
        "bfloat16_t",
    ),
    "bfloat_to_float": Case(
        "bfloat16_t",
        "Cast(r, a, RoundMode::CAST_NONE, 512);",
        lambda a, b, r: from_bfloat(a),
        "float",
    ),
    "int64_to_float": Case(
        "int64_t", "Cast(r, a, RoundMode::CAST_RINT, 512);", lambda a, b, r: a.astype(f32), "float"
    ),
    "int32_saturates": Case(
        "int32_t",
        "Cast(r, a, RoundMode::CAST_NONE, 512);",
        lambda a, b, r: a.clip(-32768, 32767),
        "int16_t",
    ),
    "dequantise": Case(
        "int32_t",
        "SetDeqScale(half(0.5)); Cast(r, a, RoundMode::CAST_NONE, 512);",
        lambda a, b, r: a / 2,
        "half",
        quarters,
    ),
    "through_int4": Case(
        "half",
        """auto nibbles = b.ReinterpretCast<int4b_t>();
        Cast(nibbles, a, RoundMode::CAST_RINT, 512);
        Cast(r, nibbles, RoundMode::CAST_NONE, 512);""",
        lambda a, b, r: np.rint(a).clip(-8, 7),
    ),
    **{
        f"Compare_{name}": Case(
            "float",
            f"Compare(r, a, b, CMPMODE::{name}, 512);",
            lambda a, b, r, f=f: packed(f(a, b)),
            "uint8_t",
            few_values,
        )
        for name, f in RELATIONS.items()
    },
    "Compare_repeats": Case(
        "half",
        "Compare(r, a, b, CMPMODE::GT, 128, 2, {1, 1, 1, 8, 16, 0});",
        lambda a, b, r: packed(a[np.r_[:128, 256:384]] > np.tile(b[:128], 2)),
        "uint8_t",
    ),
    "CompareScalar": Case(
        "half",
        "CompareScalar(r, a, half(1), CMPMODE::LT, 256);",
        lambda a, b, r: packed(a[:256] < 1),
        "uint8_t",
    ),
    "compare_register": Case(
        "float",
        """Compare(a, b, CMPMODE::LT, 64, {});
        Select<float, SELMODE::VSEL_CMPMASK_SPR>(r, a, b, 1, {});""",
        lambda a, b, r: np.minimum(a, b)[:64],
    ),
    "Select": Case(
        "half",
        "Select(r, b.ReinterpretCast<uint8_t>(), a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 300);",
        lambda a, b, r: np.where(unpacked(b)[:512], a, b)[:300],
    ),
    "Select_scalar": Case(
        "float",
        """auto bits = b.ReinterpretCast<uint8_t>();
        Select(r, bits, a, -1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64, 8, {});""",
        lambda a, b, r: np.where(unpacked(b)[:512], a, -1),
    ),
    "Select_same_bits": Case(
        "float",
        "Select(r, b.ReinterpretCast<uint8_t>(), a, b, SELMODE::VSEL_CMPMASK_SPR, 64, 8, {});",
        lambda a, b, r: np.where(np.tile(unpacked(b)[:64], 8), a, b),
    ),
    "ReduceSum": Case(
        "half",
        "ReduceSum(r, a, b, 500); r.SetValue(1, GetAccVal<half>());",
        lambda a, b, r: np.repeat(np.cumsum(tree_sum(masked(a, 500).reshape(4, 128)))[-1], 2),
    ),
    "ReduceSum_repeats": Case(
        "float",
        "ReduceSum(r, a, b, 50, 8, 8);",
        lambda a, b, r: tree_sum(masked(a.reshape(8, 64), 50).ravel()).reshape(1),
    ),
    "ReduceMax": Case(
        "half",
        "ReduceMax(r, a, b, 500, true);",
        lambda a, b, r: with_index(a[:500].max(), a[:500].argmax()),
    ),
    "ReduceMin_takes_the_first": Case(
        "float",
        "ReduceMin(r, a, b, 64, 8, 8, true);",
        lambda a, b, r: with_index(a.min(), a.argmin()),
        inputs=few_values,
    ),
    "WholeReduceSum": Case(
        "half",
        "WholeReduceSum(r, a, 100, 4, 2, 1, 8);",
        lambda a, b, r: put(r, slice(0, 8, 2), tree_sum(masked(a.reshape(4, 128), 100))),
    ),
    "WholeReduceMax": Case(
        "float",
        "WholeReduceMax(r, a, 64, 8, 1, 1, 8);",
        lambda a, b, r: with_index(a.reshape(8, 64).max(1), a.reshape(8, 64).argmax(1)),
    ),
    "WholeReduceMin_values": Case(
        "half",
        "WholeReduceMin(r, a, 128, 4, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE);",
        lambda a, b, r: a.reshape(4, 128).min(1),
    ),
    "BlockReduceSum": Case(
        "half",
        "BlockReduceSum(r, a, 4, 128, 1, 1, 8);",
        lambda a, b, r: tree_sum(a.reshape(32, 16)),
    ),
    "BlockReduceMax": Case(
        "float",
        "BlockReduceMax(r, a, 1, 24, 1, 1, 8);",
        lambda a, b, r: a.reshape(64, 8).max(1)[:3],
    ),
    "PairReduceSum": Case(
        "float", "PairReduceSum(r, a, 8, 64, 1, 1, 8);", lambda a, b, r: a[0::2] + a[1::2]
    ),
    "Gather": Case(
        "float",
        """auto offsets = b.ReinterpretCast<uint32_t>();
        for (int i = 0; i < 100; ++i) offsets.SetValue(i, i * 37 % 100 * 4);
        Gather(r, a, offsets, 8, 100);""",
        lambda a, b, r: a[np.arange(100) * 37 % 100 + 2],
    ),
    "Gatherb": Case(
        "uint16_t",
        """auto offsets = b.ReinterpretCast<uint32_t>();
        for (int i = 0; i < 16; ++i) offsets.SetValue(i, (15 - i) * 32);
        Gatherb(r, a, offsets, 2, {1, 8});""",
        lambda a, b, r: a[:256].reshape(16, 16)[::-1].ravel(),
    ),
    "GatherMask": Case(
        "float",
        "uint64_t kept; GatherMask(r, a, 4, false, 0, {1, 8, 8, 0}, kept); r.SetValue(kept, kept);",
        lambda a, b, r: np.r_[a[1::4], 128],
    ),
    "GatherMask_bits": Case(
        "uint16_t",
        "uint64_t kept; GatherMask(r, a, b, true, 300, {1, 1, 8, 8}, kept);",
        lambda a, b, r: a[:300][unpacked(b)[:300]],
    ),
    "Brcb": Case("float", "Brcb(r, a, 8, {1, 8});", lambda a, b, r: np.repeat(a[:64], 8)),
    "Transpose": Case(
        "half", "Transpose(r, a);", lambda a, b, r: a[:256].reshape(16, 16).T.ravel()
    ),
    "copy_in_bursts": Case(
        "float",
        "DataCopy(r, in[3], {3, 2, 1, 2});",
        lambda a, b, r: put(r, places(range(16), 3, 1, 4, 8), a[places(range(16), 3, 1, 3, 8) + 3]),
    ),
    "copy_on_chip": Case(
        "float", "DataCopy(r, a, {2, 1, 3, 0});", lambda a, b, r: a[np.r_[:8, 32:40]]
    ),
    "pad_in": Case(
        "half",
        "DataCopyPad(r, in, {2, 10, 6, 1, 0}, {true, 2, 1, half(-1)});",
        lambda a, b, r: np.r_[-1, -1, a[:5], [-1] * 9, [7] * 16, -1, -1, a[8:13], [-1] * 9],
    ),
    "pad_in_repeats_the_first": Case(
        "float",
        "DataCopyPad(r, in, DataCopyExtParams(1, 12, 0, 0, 0), {});",
        lambda a, b, r: np.r_[a[:3], [a[0]] * 5],
    ),
    "pad_out": Case(
        "half",
        "DataCopyPad(out[1], a, DataCopyExtParams(2, 34, 1, 4, 0));" + OUT,
        lambda a, b, r: np.r_[7, a[:17], 7, 7, a[48:65]],
    ),
    **{
        f"atomic_{name}_{kind}": Case(
            kind,
            f"SetAtomic{name}<{kind}>(); DataCopy(out, a, 512); SetAtomicNone();" + OUT,
            lambda a, b, r, f=BINARY[name]: f(a, r),
        )
        for name, kind in [
            ("Add", "half"),
            ("Add", "float"),
            ("Add", "int32_t"),
            ("Max", "float"),
            ("Min", "int16_t"),
        ]
    },
    "atomic_add_bfloat": Case(
        "bfloat16_t",
        "SetAtomicAdd<bfloat16_t>(); DataCopy(out, a, 512); SetAtomicNone();" + OUT,
        lambda a, b, r: to_bfloat(from_bfloat(a) + from_bfloat(r)),
    ),
    "Fill": Case(
        "float", "Fill(out[3], 10, 2.5f);" + OUT, lambda a, b, r: np.r_[[7] * 3, [2.5] * 10]
    ),
    "a_pipe_waits_for_a_later_flag": Case(
        "float",
        """WaitFlag<HardEvent::MTE2_V>(0); Abs(r, b, 512);
        DataCopy(b, in, 512); SetFlag<HardEvent::MTE2_V>(0);""",
        lambda a, b, r: abs(a),
    ),
}

PROGRAM = """
    template <class T, class R, class Code>
    __aicore__ inline void run(GM_ADDR slot, Code code) {
      auto in = global<T>(slot);
      auto out = global<R>(slot + 8192);
      LocalTensor<T> a(TPosition::VECIN, 0, 512), b(TPosition::VECIN, 4096, 512);
      LocalTensor<R> r(TPosition::VECOUT, 8192, 512);
      move(a, in), move(b, global<T>(slot + 4096)), move(r, out);
      code(a, b, r, in, out);
      move(out, r);
    }
    KERNELS
    int main() {
      static uint8_t slots[COUNT * 12288];
      fread(slots, 1, sizeof slots, stdin);
      aclrtSetDevice(0);
      uint8_t* memory;
      aclrtMalloc((void**)&memory, sizeof slots, ACL_MEM_MALLOC_HUGE_FIRST);
      aclrtMemcpy(memory, sizeof slots, slots, sizeof slots, ACL_MEMCPY_HOST_TO_DEVICE);
      LAUNCHES
      aclrtMemcpy(slots, sizeof slots, memory, sizeof slots, ACL_MEMCPY_DEVICE_TO_HOST);
      aclrtFree(memory);
      fwrite(slots, 1, sizeof slots, fopen("results", "w"));
      return aclrtSynchronizeDevice();
    }
"""
MOVE = """
    template <class To, class From> __aicore__ inline void move(const To& to, const From& from) {
      PipeBarrier<PIPE_ALL>();
      DataCopy(to, from, 512);
      PipeBarrier<PIPE_ALL>();
    }
"""


def operands_of(case, random):
    def draw():
        is_real = case.source in ("half", "float", "bfloat16_t")
        values = (case.inputs or ((lambda _: random.normal(0, 3, SIZE)) if is_real else any_bits))(
            random
        )
        return (
            to_bfloat(values) if case.source == "bfloat16_t" else values.astype(DTYPES[case.source])
        )

    return draw(), draw(), np.full(SIZE, 7, DTYPES[case.result or case.source])


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("ascend"))
    steps = "".join(
        f"""run<{case.source}, {case.result or case.source}>(slots + {index * 12288},
            [](auto a, auto b, auto r, auto in, auto out) {{ {case.code} }});\n""".replace(
            "ReinterpretCast", "template ReinterpretCast"
        )
        for index, case in enumerate(CASES.values())
    )
    text = (
        PROGRAM.replace("KERNELS", f"__global__ __aicore__ void all(GM_ADDR slots) {{ {steps} }}")
        .replace("LAUNCHES", "all<<<1, nullptr, nullptr>>>(memory);")
        .replace("COUNT * ", f"{len(CASES)} * ")
    )
    random = np.random.default_rng(1)
    with np.errstate(over="ignore"):
        operands = {name: operands_of(case, random) for name, case in CASES.items()}
    slots = b"".join(each.tobytes().ljust(4096) for three in operands.values() for each in three)
    report = lab.check(build(lab.directory, MOVE + text), input=slots, text=False, errors=None)
    results = np.fromfile(lab.directory / "results", np.uint8).reshape(-1, 3, 4096)[:, 2]
    return SimpleNamespace(
        report=report, operands=operands, results=dict(zip(CASES, results, strict=True))
    )


@pytest.mark.parametrize("name", CASES)
def test_a_result_is_that_of_numpy(computed, name):
    a, b, r = computed.operands[name]
    with np.errstate(all="ignore"):
        start = CASES[name].expect(a, b, r.copy())
    expected = put(r.copy(), slice(len(start)), start)
    result = computed.results[name].view(r.dtype)[:SIZE]
    if CASES[name].is_rounded_twice:
        np.testing.assert_allclose(result, expected, rtol=1e-6)
    else:
        np.testing.assert_array_equal(result, expected)


def test_none_of_them_is_accused(computed):
    assert computed.report["findings"] == []
