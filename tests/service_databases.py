"""Writes msServiceProfiler's raw databases, with the marks that its hooks make."""

import json
import sqlite3
from contextlib import closing

START = 1_700_000_000 * 10**9  # 2023-11-14 22:13:20 UTC.

SLICE = (
    "slice (id INTEGER PRIMARY KEY AUTOINCREMENT, timestamp INTEGER, duration INTEGER, name TEXT, "
    "depth INTEGER, track_id INTEGER, cat TEXT, args TEXT, cname TEXT, end_time INTEGER, "
    "flag_id TEXT, pid INTEGER, tid INTEGER)"
)
MSTX = (
    "Mstx (message TEXT, flag INTEGER, markId INTEGER, timestamp INTEGER, endTimestamp INTEGER, "
    "pid INTEGER, tid INTEGER)"
)


def with_carets(message):
    return json.dumps(message)[1:-1].replace('"', "^") + ","


# How the older table holds a name, a domain and the rest.
MESSAGES = {
    "mstx": lambda head, rest: json.dumps(head | rest),
    "carets": lambda head, rest: with_carets(head | rest),
    "wrapped": lambda head, rest: json.dumps(head | {"msg": json.dumps(rest)}),
}


class Process:
    """Times are milliseconds after START."""

    def __init__(self, pid, host="node", **meta):
        self.pid = pid
        self.meta = {"hostname": host, "ppid": "1", **meta}
        self.marks = []

    def mark(self, point, time, rid=None, more=()):
        """`time` is a pair for a span."""
        is_span = isinstance(time, tuple)
        begin, end = (START + round(ms * 1e6) for ms in (time if is_span else (time, time)))
        details = {"type": 2 if is_span else 0} | ({} if rid is None else {"rid": rid})
        self.marks.append((*point.split("/"), begin, end, details | dict(more)))

    def create(self, database, layout="slice"):
        database.execute("CREATE TABLE Meta (name TEXT, value TEXT, slice TEXT)")
        database.executemany("INSERT INTO Meta VALUES (?, ?, '')", self.meta.items())
        if self.marks:
            database.execute(f"CREATE TABLE {SLICE if layout == 'slice' else MSTX}")
        for number, (domain, name, begin, end, details) in enumerate(self.marks):
            if layout == "slice":
                cells = (begin, end - begin, name, domain, json.dumps(details), end, self.pid)
                values = "slice VALUES (NULL, ?, ?, ?, 0, 7, ?, ?, '', ?, '', ?, 7)"
            else:
                message = MESSAGES[layout]({"name": name, "domain": domain}, details)
                cells = (message, 1 if begin == end else 2, number, begin, end, self.pid)
                values = "Mstx VALUES (?, ?, ?, ?, ?, ?, 7)"
            database.execute(f"INSERT INTO {values}", cells)
        database.commit()

    def path_in(self, directory):
        folder = directory / "1114-2213/Trace_Service"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"ms_service_{self.meta['hostname']}-{self.pid}.db"

    def write(self, directory, layout="slice"):
        path = self.path_in(directory)
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = OFF")
            self.create(database, layout)
            database.execute("PRAGMA journal_mode = WAL")
        return path


def write(directory, processes, layout="slice"):
    for process in processes:
        process.write(directory, layout)
    return directory


WAITING = {"scope#QueueName": "WAITING"}
RUNNING = {"scope#QueueName": "RUNNING"}


def sglang(requests=1, ranks=1, name="r{}".format, stream=True, step=10):
    """A request each second. It queues for 4 ms, and has three steps of `step` + 2 ms."""
    front, detokenizer = Process(10), Process(30)
    schedulers = [Process(20 + rank) for rank in range(ranks)]
    for number in range(requests):
        id, start = name(number), 1000 * number
        front.mark("Request/httpReq", start, id, {"bootstrap_room": None})
        front.mark("Request/tokenize", (start + 1, start + 3), id)
        front.mark("Request/send_to_scheduler.dispatch", (start + 3, start + 4), id)
        for scheduler in schedulers:
            schedule_in_sglang(scheduler, id, start + 5, step)
        for token in range(3) if stream else [2]:
            now = start + 9 + (token + 1) * (step + 2)
            detokenizer.mark("Request/detokenize", (now, now + 1), [id])
            front.mark("Request/httpRes", now + 2, id, {"stream": stream})
    return [front, *schedulers, detokenizer]


def schedule_in_sglang(scheduler, id, start, step):
    mark = scheduler.mark
    mark("Schedule/recvReq", start, id)
    mark("Schedule/Enqueue", start + 1, id, WAITING)
    mark("Schedule/Queue", start + 1, None, WAITING | {"QueueSize=": 0})
    mark("Schedule/processReq", (start, start + 2), id)
    mark("HitCache/HitCache", start + 3, id, {"hitRate=": "0.25"})
    mark("Schedule/Queue", start + 4, None, WAITING | {"QueueSize=": 0})
    mark("Schedule/Dequeue", start + 4, id, WAITING)
    for token in range(3):
        now = start + 4 + token * (step + 2)
        done = now + 1 + step
        kind = {"batch_type": "decode" if token else "prefill"}
        mark("KVCache/allocate", now, None, {"FreeBlocks=": 92 - token, "fullEvictableSize=": 0})
        mark("Schedule/batchFrameworkProcessing", (now - (token == 0) * 2, now + 1), [id], kind)
        mark("ModelExecute/preprocess", (now + 1, now + 2))
        mark("ModelExecute/forward", (now + 2, done - 1))
        mark("ModelExecute/sample", (done - 1, done))
        mark("ModelExecute/modelExec", (now + 1, done), [id], kind)
        if token == 2:
            sizes = {"recvTokenSize=": 8, "replyTokenSize=": 3}
            mark("Request/DecodeEnd", (done, done + 0.5), id, sizes)
            mark("KVCache/free", done + 0.5, None, {"FreeBlocks=": 100, "fullEvictableSize=": 0})
        mark("ModelExecute/postprocess", (done, done + 1), [id], kind)


def vllm(preempt=False):
    """b joins a's second step. With `preempt` it sits out the third. Each gets three tokens."""
    front, engine = Process(10), Process(20, dpRankId="0")
    ids = {"a": "a-0123abcd", "b": "b-4567cdef"}
    steps = [["a"], ["a", "b"], ["a"] if preempt else ["a", "b"], ["b"]] + [["b"]] * preempt
    for arrival, id in ((0, "a"), (15, "b")):
        front.mark("Engine/httpReq", arrival, id)
        front.mark("Engine/tokenize", arrival, id)
        engine.mark("Schedule/Enqueue", arrival + 2, ids[id], WAITING | {"QueueSize=": 1})
    seen = dict.fromkeys(ids, 0)
    for number, members in enumerate(steps):
        now = 10 + 20 * number
        if preempt and number == 2:
            engine.mark("Schedule.KVCache/Free", now + 0.2, ids["b"], {"deviceBlock=": 8})
            engine.mark("Schedule/Dequeue", now + 0.5, [ids["b"]], RUNNING | {"QueueSize=": 1})
            engine.mark("Schedule/Enqueue", now + 0.5, [ids["b"]], WAITING | {"QueueSize=": 1})
        prefills = [id for id in members if not seen[id] or (preempt and number == 3)]
        for id in prefills:
            engine.mark("Schedule.KVCache/CacheHitRate", now + 0.2, ids[id], {"hitCache": 0.5})
            engine.mark("Schedule/Enqueue", now + 0.5, [ids[id]], RUNNING | {"QueueSize=": 1})
            engine.mark("Schedule/Dequeue", now + 0.5, [ids[id]], WAITING | {"QueueSize=": 0})
        batch = [
            {"rid": ids[id], "iter": seen[id], "type": 0 if id in prefills else 1}
            | {"num_scheduled_tokens": 8 if id in prefills else 1, "num_prompt_tokens": 16}
            for id in members
        ]
        names = ["Prefill"] * bool(prefills) + ["Decode"] * (prefills != members)
        kind = {"batch_type": ",".join(names)}
        blocks = {"TotalBlocks=": 11, "FreeBlocks=": 10 - 2 * len(members)}
        engine.mark("Schedule.KVCache/KVCacheStatus", now + 0.8, [ids[m] for m in members], blocks)
        engine.mark("Schedule/batchFrameworkProcessing", (now, now + 1), batch, kind)
        engine.mark("Execute/modelExec", (now + 1, now + 19), batch, kind)
        for id in members:
            seen[id] += 1
            if seen[id] == 3:
                free = {"deviceBlock=": 12 - 2 * len(members)}
                engine.mark("Schedule.KVCache/Free", now + 19.5, ids[id], free)
                sizes = {"recvTokenSize=": 16, "replyTokenSize=": 2}
                front.mark("Engine/httpRes", now + 21, ids[id], sizes)
        front.mark("Engine/detokenize", now + 21, [ids[id] for id in members])
    return [front, engine]


def change(path, *statements):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(";".join(statements))
