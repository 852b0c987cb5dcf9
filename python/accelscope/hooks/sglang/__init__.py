"""The hooks of SGLang."""

from __future__ import annotations

from ..declaration import Hook, Server
from ..expressions import each, member
from ..timer import timed
from ..versions import Versions
from .front_end import FrontEnd, detokenize, tokenize_batch
from .kv_cache import KvLedger, KvLevels
from .replica import Replica
from .scheduling import Scheduling
from .steps import Steps

_MANAGERS = "sglang.srt.managers"
_PARTS = f"{_MANAGERS}.scheduler_components"
_TOKENIZER = f"{_MANAGERS}.tokenizer_manager:TokenizerManager"
_SCHEDULER = f"{_MANAGERS}.scheduler:Scheduler"
_RUNNER = "sglang.srt.model_executor.model_runner:ModelRunner"
_CACHE = "sglang.srt.mem_cache.common"
_CHAT = "sglang.srt.entrypoints.openai.serving_chat:OpenAIServingChat"
_DISPATCH = "send_to_scheduler.dispatch"
_KV = "kvAllocate kvRelease"

# The releases in which a function moved.
_STREAM_SPLIT = "0.5.19"
_ADMISSION_MOVED = "1.0.0"
_CHECKPOINTS = "0.5.22"


def _front_end_hooks() -> list[Hook]:
    front = FrontEnd()
    return [
        Hook(f"{_TOKENIZER}._init_req_state", "httpReq", front.arrive),
        Hook(f"{_TOKENIZER}.generate_request", "Abort", front.serve),
        Hook(f"{_TOKENIZER}.abort_request", "Abort", front.cancel),
        Hook(f"{_MANAGERS}.io_struct:GenerateReqInput.regenerate_rid", "link", front.sample),
        Hook(f"{_CHAT}._process_messages", "tokenize", front.apply_template),
        timed(f"{_TOKENIZER}._tokenize_one_request", "tokenize", "Request", member("obj", "rid")),
        Hook(f"{_TOKENIZER}._batch_tokenize_and_process", "tokenize", tokenize_batch),
        timed(
            f"{_TOKENIZER}._send_one_request", _DISPATCH, "Request", member("tokenized_obj", "rid")
        ),
        timed(
            f"{_TOKENIZER}._send_batch_request", _DISPATCH, "Request", each("tokenized_objs", "rid")
        ),
        Hook(
            f"{_TOKENIZER}._wait_one_response",
            "httpRes",
            front.respond,
            Versions(before=_STREAM_SPLIT),
            each_item=True,
            switch=front.sees_answers,
        ),
        Hook(
            f"{_TOKENIZER}._stream_one_response",
            "httpRes",
            front.respond,
            Versions(first=_STREAM_SPLIT),
            each_item=True,
            switch=front.sees_answers,
        ),
        Hook(
            f"{_MANAGERS}.detokenizer_manager:DetokenizerManager.handle_batch_token_id_out",
            "detokenize",
            detokenize,
        ),
    ]


def _scheduling_hooks(replica: Replica) -> list[Hook]:
    queue = Scheduling(replica)
    return [
        Hook(
            f"{_PARTS}.request_receiver:SchedulerRequestReceiver.recv_requests",
            "recvReq",
            queue.receive,
        ),
        Hook(f"{_SCHEDULER}.handle_generate_request", "processReq", queue.process),
        Hook(f"{_SCHEDULER}.handle_embedding_request", "processReq", queue.process),
        Hook(f"{_SCHEDULER}._add_request_to_queue", "Enqueue Queue Retract", queue.enqueue),
        Hook(
            f"{_MANAGERS}.schedule_policy:PrefillAdder.add_one_req",
            "blockedBy",
            queue.admit,
            Versions(before=_ADMISSION_MOVED),
        ),
        Hook(
            f"{_PARTS}.prefill_admission:PrefillAdder.add_one_req",
            "blockedBy",
            queue.admit,
            Versions(first=_ADMISSION_MOVED),
        ),
        Hook(
            f"{_SCHEDULER}.get_next_batch_to_run",
            "batchFrameworkProcessing Dequeue HitCache",
            queue.form_batch,
        ),
        Hook(f"{_PARTS}.output_sender:SenderWrapper.send_output", "Abort Finish", queue.drop),
    ]


def _step_hooks(replica: Replica) -> list[Hook]:
    steps = Steps(replica)
    return [
        Hook(f"{_SCHEDULER}.run_batch", "modelExec", steps.run),
        timed(
            "sglang.srt.model_executor.forward_batch_info:ForwardBatch.init_new",
            "preprocess",
            "ModelExecute",
        ),
        timed(f"{_RUNNER}.forward", "forward", "ModelExecute"),
        timed(f"{_RUNNER}.sample", "sample", "ModelExecute"),
        Hook(f"{_SCHEDULER}.process_batch_result", "postprocess DecodeEnd PrefillEnd", steps.apply),
        Hook(
            f"{_PARTS}.output_streamer:SchedulerOutputStreamer.stream_output",
            "Finish",
            steps.finish,
        ),
    ]


def _kv_hooks(replica: Replica) -> list[Hook]:
    levels, ledger = KvLevels(replica), KvLedger(replica)
    together = ledger.switch
    return [
        Hook(f"{_SCHEDULER}.get_next_batch_to_run", "allocate", levels.after_scheduling),
        Hook(f"{_SCHEDULER}.process_batch_result", "free", levels.after_results),
        Hook(f"{_SCHEDULER}.get_next_batch_to_run", _KV, ledger.allocate, switch=together),
        Hook(f"{_CACHE}:release_kv_cache", _KV, ledger.release, switch=together),
        Hook(
            f"{_CACHE}:maybe_cache_unfinished_req",
            _KV,
            ledger.share,
            Versions(before=_CHECKPOINTS),
            switch=together,
        ),
        Hook(
            f"{_CACHE}:checkpoint_kv_cache",
            _KV,
            ledger.share,
            Versions(first=_CHECKPOINTS),
            switch=together,
        ),
    ]


def declare() -> Server:
    replica = Replica()
    hooks = [
        *_front_end_hooks(),
        Hook(f"{_SCHEDULER}.run_event_loop", "rank", replica.start),
        *_scheduling_hooks(replica),
        *_step_hooks(replica),
        *_kv_hooks(replica),
    ]
    return Server("sglang", "SGLang", ("0.5.18", "1.0.1"), hooks)
