"""Runs other people's Triton kernels, forward and backward, on shapes that fill no block.

Usage: real_kernels.py [CASE...]. Where PyTorch has the same function, the results are compared.
"""

import importlib.util
import sys
import time
from pathlib import Path

import torch
import torch.nn.functional as F
import triton

CASES = {}
torch.manual_seed(0)
torch.set_default_device("cuda")


def case(function):
    CASES[function.__name__] = function


def leaf(*shape, dtype=torch.float32):
    return torch.randn(*shape, dtype=dtype, requires_grad=True)


def run(function, *inputs, like=None, tolerance=1e-3):
    """Returns nothing, but has run the backward pass too."""

    def results(function):
        copies = [
            each.detach().clone().requires_grad_(each.requires_grad)
            if torch.is_tensor(each)
            else each
            for each in inputs
        ]
        outputs = function(*copies)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        outputs = [each for each in outputs if each is not None]
        values = [each.detach().clone() for each in outputs]
        if any(each.requires_grad for each in outputs):
            sum((each.float() * each.detach().float().cos()).sum() for each in outputs).backward()
        return values + [each.grad for each in copies if getattr(each, "requires_grad", False)]

    actual = results(function)
    assert all(each.isfinite().all() and each.abs().max() < 1e9 for each in actual)
    if like is not None:
        torch.testing.assert_close(actual, results(like), atol=tolerance, rtol=tolerance)


def liger(module, name):
    return getattr(importlib.import_module("liger_kernel.ops." + module), name).apply


def sglang(path):
    """By its file, since the package itself needs all of SGLang's dependencies."""
    root = Path(importlib.util.find_spec("einops").origin).parent.parent
    spec = importlib.util.spec_from_file_location(path, root / f"sglang/kernels/ops/{path}.py")
    module = sys.modules[path] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@case
def liger_norms():
    x, w, b = leaf(7, 50), leaf(50), leaf(50)
    rms = liger("rms_norm", "LigerRMSNormFunction")
    run(rms, x, w, 1e-5, like=lambda x, w, eps: F.rms_norm(x, [50], w, eps))
    half = leaf(7, 50, dtype=torch.bfloat16), leaf(50, dtype=torch.bfloat16), 1e-5
    run(rms, *half, like=lambda x, w, eps: F.rms_norm(x, [50], w, eps), tolerance=0.2)
    layer = liger("layer_norm", "LigerLayerNormFunction")
    run(layer, x, w, b, 1e-5, like=lambda x, *rest: F.layer_norm(x, [50], *rest))
    run(liger("fused_add_rms_norm", "LigerFusedAddRMSNormFunction"), x, leaf(7, 50), w, 1e-5)
    run(liger("poly_norm", "LigerPolyNormFunction"), x, leaf(3), leaf(()))
    dyt = liger("dyt", "LigerDyTFunction")
    run(dyt, x, leaf(1), w, b, like=lambda x, a, w, b: torch.tanh(a * x) * w + b)


@case
def liger_group_norm():
    group = liger("group_norm", "LigerGroupNormFunction")
    inputs = leaf(3, 6, 21), leaf(6), leaf(6), 6, 2, 1e-5
    run(group, *inputs, like=lambda x, w, b, _, groups, eps: F.group_norm(x, groups, w, b, eps))


@case
def liger_activations():
    a, b = leaf(5, 70), leaf(5, 70)
    run(liger("swiglu", "LigerSiLUMulFunction"), a, b, like=lambda a, b: F.silu(a) * b)
    geglu = liger("geglu", "LigerGELUMulFunction")
    run(geglu, a, b, like=lambda a, b: F.gelu(a, approximate="tanh") * b)
    run(liger("relu_squared", "LigerReLUSquaredFunction"), a, like=lambda a: a.relu() ** 2)
    run(liger("softmax", "LigerSoftmaxFunction"), a, like=lambda a: a.softmax(-1))
    run(liger("sparsemax", "LigerSparsemaxFunction"), a, -1)


@case
def liger_losses():
    labels = torch.tensor([3, 76, -100, 0, 5])
    entropy = liger("cross_entropy", "LigerCrossEntropyFunction")
    run(entropy, leaf(5, 77), labels, None, like=F.cross_entropy)
    p, q = torch.randn(5, 77).log_softmax(-1).requires_grad_(), torch.randn(5, 77).softmax(-1)
    divergence = liger("kl_div", "LigerKLDivLossFunction")
    run(divergence, p, q, like=lambda p, q: F.kl_div(p, q, reduction="batchmean"))
    run(liger("jsd", "LigerJSDFunction"), p, q.log(), labels)
    run(liger("tvd", "LigerTVDLossFunction"), p.detach().exp().requires_grad_(), q, labels)


@case
def liger_positions():
    q, k = leaf(2, 3, 5, 12), leaf(2, 1, 5, 12)
    run(liger("rope", "LigerRopeFunction"), q, k, *torch.randn(2, 1, 5, 12))
    mrope = liger("qwen2vl_mrope", "LigerQwen2VLMRopeFunction")
    run(mrope, q, k, *torch.randn(2, 3, 2, 5, 12), [2, 2, 2])
    embed = liger("experimental.embedding", "LigerEmbeddingFunction")
    run(embed, leaf(9, 20), torch.tensor([1, 8, 1]), like=lambda table, rows: table[rows])


@case
def liger_attention():
    run(
        liger("multi_token_attention", "LigerMultiTokenAttentionFunction"),
        leaf(1, 2, 9, 9),
        leaf(2, 2, 1, 1),
    )
    near = liger("fused_neighborhood_attention", "LigerFusedNeighborhoodAttentionFunction")
    run(near, leaf(1, 2, 19, 24), leaf(1, 2, 19, 24), leaf(1, 2, 19, 24), 3)


def attention_inputs(batch=1, length=70, heads=2, width=24):
    q, k = (F.normalize(leaf(batch, length, heads, width), dim=-1) for _ in range(2))
    return q, k, leaf(batch, length, heads, width)


def gates(*shape):
    return F.logsigmoid(leaf(*shape) + 2)


@case
def fla_modules():
    from fla import modules
    from fla.modules import activations

    x = leaf(2, 7, 50)
    run(modules.RMSNorm(50), x, like=lambda x: F.rms_norm(x, [50], eps=1e-5))
    run(modules.FusedRMSNormGated(50), x, leaf(2, 7, 50))
    run(modules.L2Norm(), x, like=lambda x: F.normalize(x, dim=-1))
    run(activations.swiglu, x, leaf(2, 7, 50), like=lambda a, b: F.silu(a) * b)
    entropy = modules.FusedCrossEntropyLoss()
    run(entropy, leaf(5, 77), torch.tensor([3, 76, -100, 0, 5]), like=F.cross_entropy)
    run(modules.RotaryEmbedding(12), leaf(2, 5, 3, 12), leaf(2, 5, 3, 12))


@case
def fla_convolution():
    from fla import modules

    run(modules.ShortConvolution(20, 4), leaf(2, 13, 20))


@case
def fla_recurrent():
    from fla.ops.delta_rule import fused_recurrent_delta_rule
    from fla.ops.hgrn import fused_recurrent_hgrn
    from fla.ops.simple_gla import fused_recurrent_simple_gla

    inputs = attention_inputs(length=5)
    run(fused_recurrent_simple_gla, *inputs, gates(1, 5, 2))
    run(fused_recurrent_delta_rule, *inputs, leaf(1, 5, 2).sigmoid())
    run(fused_recurrent_hgrn, leaf(2, 5, 20), gates(2, 5, 20))


@case
def fla_simple_gla():
    from fla.ops.simple_gla import chunk_simple_gla
    from fla.ops.simple_gla.naive import naive_recurrent_simple_gla

    inputs = *attention_inputs(), gates(1, 70, 2)
    run(
        lambda *x: chunk_simple_gla(*x)[0],
        *inputs,
        like=lambda *x: naive_recurrent_simple_gla(*x)[0],
    )
    run(lambda *x: chunk_simple_gla(*x, cu_seqlens=torch.tensor([0, 3, 70])), *inputs)


@case
def fla_gla():
    from fla.ops.gla import chunk_gla

    run(chunk_gla, *attention_inputs(heads=1), gates(1, 70, 1, 24))


@case
def fla_gated_delta_rule():
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule

    inputs = *attention_inputs(heads=1), gates(1, 70, 1), leaf(1, 70, 1).sigmoid()
    run(chunk_gated_delta_rule, *inputs)


@case
def fla_attention():
    from fla.ops.attn import parallel_attn

    def reference(*inputs):
        by_head = (each.transpose(1, 2) for each in inputs)
        return F.scaled_dot_product_attention(*by_head, is_causal=True).transpose(1, 2)

    run(parallel_attn, *attention_inputs(heads=1), like=reference)


@case
def sglang_scheduling():
    before, after = torch.tensor([2, 0, 5]), torch.tensor([9, 3, 6])
    rows, table = torch.tensor([2, 0, 3]), torch.zeros(4, 10, dtype=torch.int32)
    positions, _ = sglang("attention/position").compute_position_triton(before, after - before, 11)
    assert positions.tolist() == [2, 3, 4, 5, 6, 7, 8, 0, 1, 2, 5]

    allocator, slots = sglang("memory/allocator"), torch.empty(11, dtype=torch.int64)
    last, pages = torch.tensor([5, -1, 12]), torch.arange(10, 20)
    allocator.alloc_extend_kernel[(3,)](before, after, last, pages, slots, 4)
    assert slots.tolist() == [6, 7, 40, 41, 42, 43, 44, 48, 49, 50, 13]
    allocator.alloc_decode_kernel[(3,)](
        after + 1, slots[[6, 9, 10]], pages, torch.empty_like(last), 4
    )

    common, prefixes = sglang("memory/common"), [torch.arange(n) + 100 for n in (2, 0, 5)]
    addresses = torch.tensor([each.data_ptr() for each in prefixes])
    common.write_req_to_token_pool_triton[(3,)](
        table, rows, addresses, before, after, after - before, slots, 10
    )
    assert table[3, :6].tolist() == [100, 101, 102, 103, 104, 13]
    assert common.get_last_loc_triton(table, rows, before).tolist() == [101, -1, 104]

    indices, starts = torch.empty(18, dtype=torch.int32), torch.tensor([0, 9, 12, 18])
    gather = sglang("attention/kv_indices").create_flashinfer_kv_indices_triton
    gather[(3,)](table, rows, after, starts, None, indices, 10)
    assert indices[12:].tolist() == table[3, :6].tolist()

    raw = torch.arange(120, dtype=torch.uint8)
    sglang("kvcache/copy_pages").copy_pages(raw, torch.tensor([4]), torch.tensor([1]), 5, 24)
    assert raw[96:].tolist() == list(range(24, 48))


@case
def sglang_model():
    x, w = torch.randn(5, 50), torch.randn(50)
    norm = sglang("layernorm/rmsnorm_fp32").rmsnorm_fp32
    run(norm, x, w, 1e-5, like=lambda x, w, eps: F.rms_norm(x, [50], w, eps))
    parts = [torch.randn(3, 2, *tail) for tail in ([20], [], [20], [])]
    run(sglang("attention/merge_state").merge_state_triton, *parts)
    gating = sglang("attention/linear/fused_gdn_gating").fused_gdn_gating
    run(gating, torch.randn(5), torch.randn(3, 5), torch.randn(3, 5), torch.randn(5))
    awq = sglang("quantization/awq_triton")
    packed = [torch.randint(2**31 - 1, (rows, 5), dtype=torch.int32) for rows in (64, 2)]
    weights = packed[0], torch.rand(2, 40, dtype=torch.half), packed[1]
    run(awq.awq_dequantize_triton, *weights, like=awq.awq_dequantize_decomposition)


@case
def sglang_sampling():
    probabilities, renorm = torch.randn(3, 90).softmax(-1), sglang("sampling/renorm_triton")
    run(renorm.top_p_renorm_probs_triton, probabilities, 0.7)
    run(renorm.top_k_renorm_probs_triton, probabilities, 5)
    seeds = torch.tensor([1, 2, 3]).to(torch.uint64)
    sglang("sampling/murmur_hash").murmur_hash32(seeds, torch.arange(3), torch.arange(90))
    gate = sglang("moe/gate_topk").gate_topk
    torch.testing.assert_close(gate(probabilities, 4)[0], probabilities.topk(4)[0])


print("Triton", triton.__version__)
for name in sys.argv[1:] or CASES:
    start = time.process_time()
    CASES[name]()
    print(f"{name}: {time.process_time() - start:.1f} s", flush=True)
