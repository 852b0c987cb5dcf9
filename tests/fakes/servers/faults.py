"""A plugin for SGLang and vLLM that misbehaves while a request with a fault in its id is running.

It patches code below the hooked functions, where a bug of the server's own would be.
"""

import functools
import gc
import time
import traceback

running = []
forward_seconds = [0.0]


def has(fault):
    return any(fault in id for id in running)


def around(owner, name):
    def patch(replacement):
        original = getattr(owner, name)
        patched = functools.wraps(original)(lambda *a, **k: replacement(original, *a, **k))
        setattr(owner, name, patched)

    return patch


def sample_slowly(sample, *arguments, **keywords):
    if has("slow-sampler"):
        # It must be most of the step, however busy the machine is.
        time.sleep(max(0.15, 2 * forward_seconds[0]))
    return sample(*arguments, **keywords)


def run_slowly(forward, *arguments, **keywords):
    if has("slow-model"):
        time.sleep(0.4)
    start = time.perf_counter()
    result = forward(*arguments, **keywords)
    forward_seconds[0] = time.perf_counter() - start
    return result


def forget_to_free(free, *arguments, **keywords):
    if has("kv-leak") and not any("evict" in each.name for each in traceback.extract_stack()):
        return None
    return free(*arguments, **keywords)


def start_step(ids, steps={}):  # noqa: B006
    running[:] = ids
    for id in ids:
        steps[id] = steps.get(id, 0) + 1
    # Both servers hide the objects of their start-up from the collector, for just this reason.
    if any("gc-pause" in id and steps[id] % 10 == 0 for id in ids):
        gc.unfreeze()
        gc.collect()
        gc.freeze()


@functools.cache
def load_into_sglang():
    from sglang.srt.layers.sampler import Sampler
    from sglang.srt.managers.scheduler import Scheduler
    from sglang.srt.mem_cache.allocator.token import TokenToKVPoolAllocator
    from sglang.srt.model_executor.model_runner import ModelRunner

    around(Sampler, "forward")(sample_slowly)
    around(ModelRunner, "_forward_raw")(run_slowly)
    around(TokenToKVPoolAllocator, "free")(forget_to_free)

    @around(Scheduler, "run_batch")
    def run_batch(original, self, batch, *arguments, **keywords):
        start_step([request.rid for request in batch.reqs])
        for request in batch.reqs:
            if "kv-leak" in request.rid:
                request.skip_radix_cache_insert = True
        return original(self, batch, *arguments, **keywords)


@functools.cache
def load_into_vllm():
    from vllm.model_executor.models.llama import LlamaForCausalLM
    from vllm.v1.core.block_pool import BlockPool
    from vllm.v1.core.sched.scheduler import Scheduler
    from vllm.v1.sample.sampler import Sampler
    from vllm.v1.worker.worker_base import WorkerWrapperBase

    around(Sampler, "forward")(sample_slowly)
    around(LlamaForCausalLM, "forward")(run_slowly)
    around(BlockPool, "free_blocks")(forget_to_free)

    being_sent = []

    @around(Scheduler, "_connector_finished")
    def keep_blocks(original, self, request):
        """No fault: a KV connector keeps them until it has sent them."""
        if "kv-connector" not in request.request_id:
            return original(self, request)
        being_sent.append(request)
        return True, None

    @around(Scheduler, "schedule")
    def schedule(original, self, *arguments, **keywords):
        output = original(self, *arguments, **keywords)
        running[:] = output.num_scheduled_tokens
        if being_sent and any(each.num_output_tokens > 20 for each in self.running):
            self._free_blocks(being_sent.pop())
        return output

    @around(WorkerWrapperBase, "execute_model")
    def execute_model(original, self, scheduler_output):
        start_step(list(scheduler_output.num_scheduled_tokens))
        return original(self, scheduler_output)
