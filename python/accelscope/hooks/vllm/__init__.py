"""The hooks of vLLM's V1 engine."""

from __future__ import annotations

from ..declaration import Hook, Server
from ..expressions import member
from ..timer import timed
from .front_end import FrontEnd, abort, refuse
from .kv_cache import KvLedger, KvLevels
from .scheduling import Scheduling, receive
from .steps import Steps

_RENDERER = "vllm.renderers.base:BaseRenderer"
_OUTPUTS = "vllm.v1.engine.output_processor"
_CLIENTS = "vllm.v1.engine.core_client"
_CORE = "vllm.v1.engine.core:EngineCore"
_SCHEDULER = "vllm.v1.core.sched.scheduler:Scheduler"
_CACHE = "vllm.v1.core.kv_cache_manager:KVCacheManager"
_WORKER = "vllm.v1.worker.gpu_worker:Worker"
_FIRST_RUNNER = "vllm.v1.worker.gpu_model_runner:GPUModelRunner"
_SECOND_RUNNER = "vllm.v1.worker.gpu.model_runner:GPUModelRunner"
_DISPATCH = "send_to_scheduler.dispatch"
_KV = "kvAllocate kvRelease"
_REQUEST = member("request", "request_id")


def _front_end_hooks() -> list[Hook]:
    front = FrontEnd()
    return [
        Hook(f"{_RENDERER}.render_cmpl", "tokenize", front.render),
        Hook(f"{_RENDERER}.render_chat", "tokenize", front.render),
        Hook(f"{_RENDERER}.render_cmpl_async", "tokenize", front.render),
        Hook(f"{_RENDERER}.render_chat_async", "tokenize", front.render),
        Hook("vllm.v1.engine.async_llm:AsyncLLM.add_request", "Abort", refuse),
        Hook(f"{_OUTPUTS}:OutputProcessor.add_request", "httpReq link", front.arrive),
        timed(f"{_CLIENTS}:SyncMPClient.add_request", _DISPATCH, "Request", _REQUEST),
        timed(f"{_CLIENTS}:AsyncMPClient.add_request_async", _DISPATCH, "Request", _REQUEST),
        timed(f"{_CLIENTS}:DPAsyncMPClient.add_request_async", _DISPATCH, "Request", _REQUEST),
        Hook(f"{_OUTPUTS}:OutputProcessor.process_outputs", "detokenize", front.detokenize),
        Hook(f"{_OUTPUTS}:RequestState.make_request_output", "httpRes", front.respond),
        Hook(f"{_OUTPUTS}:OutputProcessor.abort_requests", "Abort", abort),
    ]


def _engine_hooks() -> list[Hook]:
    queue, levels, ledger = Scheduling(), KvLevels(), KvLedger()
    together = ledger.switch
    return [
        Hook(f"{_CORE}.preprocess_add_request", "recvReq processReq", receive),
        Hook(f"{_SCHEDULER}.add_request", "Enqueue Queue", queue.enqueue),
        Hook(f"{_SCHEDULER}._preempt_request", "Retract", queue.preempt),
        Hook(f"{_CACHE}.allocate_slots", "blockedBy", queue.admit),
        Hook(
            f"{_SCHEDULER}.schedule", "batchFrameworkProcessing Dequeue HitCache", queue.form_batch
        ),
        Hook(f"{_SCHEDULER}.update_from_output", "postprocess DecodeEnd PrefillEnd", queue.apply),
        Hook(f"{_SCHEDULER}._free_request", "Finish", queue.finish),
        Hook(f"{_SCHEDULER}.schedule", "allocate", levels.after_scheduling),
        Hook(f"{_SCHEDULER}.update_from_output", "free", levels.after_results),
        Hook(f"{_SCHEDULER}.finish_requests", "free", levels.after_aborts),
        Hook(f"{_SCHEDULER}.schedule", _KV, ledger.schedule, switch=together),
        Hook(f"{_CACHE}.allocate_slots", _KV, ledger.allocate, switch=together),
        Hook(f"{_CACHE}.free", _KV, ledger.release, switch=together),
        Hook(f"{_CACHE}.pop_blocks_for_free", _KV, ledger.hand_over, switch=together),
        Hook(f"{_SCHEDULER}._free_request", _KV, ledger.finish, switch=together),
    ]


def _worker_hooks() -> list[Hook]:
    steps = Steps()
    return [
        Hook(f"{_WORKER}.execute_model", "modelExec", steps.execute),
        Hook(f"{_WORKER}.sample_tokens", "modelExec", steps.conclude),
        timed(f"{_FIRST_RUNNER}._prepare_inputs", "preprocess", "ModelExecute"),
        timed(f"{_FIRST_RUNNER}._model_forward", "forward", "ModelExecute"),
        timed(f"{_FIRST_RUNNER}._sample", "sample", "ModelExecute"),
        timed(f"{_SECOND_RUNNER}.prepare_inputs", "preprocess", "ModelExecute"),
        Hook(f"{_SECOND_RUNNER}.prepare_attn", "forward", steps.begin_forward),
        Hook(f"{_SECOND_RUNNER}.execute_model", "forward", steps.end_forward),
        # That runner's own `sample` also computes the logits.
        timed("vllm.v1.worker.gpu.sample.sampler:Sampler.__call__", "sample", "ModelExecute"),
    ]


def declare() -> Server:
    hooks = [*_front_end_hooks(), *_engine_hooks(), *_worker_hooks()]
    return Server("vllm", "vLLM", ("0.32.0",), hooks)
