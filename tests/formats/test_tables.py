"""`export --to sqlite` and `parquet`, as sqlite3 and DuckDB read them."""

import json
import re
import sys

import duckdb
import pytest

from consumers import export, sql
from harness import ROOT, pick

DOCUMENT = (ROOT / "docs/exports.md").read_text()


@pytest.fixture(scope="module")
def database(served):
    return export("sqlite", served.trace)


def table_names(database):
    return [name for (name,) in sql(database, "SELECT name FROM sqlite_master")]


def documented_queries():
    return re.findall(r"```sql\n(.*?)```", DOCUMENT, re.DOTALL)


def test_blocks_add_up_to_the_report(served, database):
    keys = ("allocations", "frees", "peak_bytes", "peak_blocks", "live_bytes", "live_blocks")
    expected = pick(served.pool("cache"), *keys)
    assert expected == (6001, 6000, 7000, 2, 1000, 1)
    assert sql(database, f"SELECT {', '.join(keys)} FROM pools WHERE name = 'cache'") == [expected]
    at_peak = "allocated_ns <= peak_ns AND coalesce(freed_ns > peak_ns, 1)"
    assert sql(
        database,
        f"""SELECT count(*), count(freed_ns), sum(bytes * ({at_peak})), sum({at_peak}),
                   sum(bytes * (freed_ns IS NULL)), sum(freed_ns IS NULL)
            FROM blocks JOIN pools ON pools.id = pool WHERE name = 'cache'""",
    ) == [expected]


def test_sites_lead_to_the_users_lines(served, database):
    rows = sql(
        database,
        """SELECT file, line, function, peak_bytes, live_bytes
           FROM sites JOIN stacks ON stacks.id = stack ORDER BY peak_bytes""",
    )
    path, line = str(served.source.path), served.source.line
    assert rows == [
        (path, line("kept"), "work", 1000, 1000),
        (path, line("brief"), "work", 6000, 0),
    ]


def test_points(database):
    rows = sql(
        database,
        """SELECT request_id, position, domain, attributes FROM spans
           JOIN span_requests ON span = id WHERE name = 'batch' LIMIT 2""",
    )
    attributes = '{"tokens":[5,7],"share":0.5}'
    assert rows == [("a", 0, "Model", attributes), ("bb-0", 1, "Model", attributes)]
    assert sql(database, "SELECT name FROM spans WHERE end_ns IS NULL") == [("cut off",)]
    assert sql(database, "SELECT parent_id, child_id FROM links") == [("bb", "bb-0")]
    depths = sql(database, "SELECT value FROM counters WHERE name = 'depth'")
    assert depths == [(-0.5,), (0.5,), (1.5,)]
    assert sql(database, "SELECT step, max_bytes FROM pool_steps") == [
        (1, 3000),
        (2, 5000),
        (3, 7000),
    ]


def test_findings_and_names_stay_text(hostile):
    database = export("sqlite", hostile.trace)
    (leak,) = hostile["findings"]
    assert sql(database, "SELECT kind, bytes, process, message, file, line FROM findings") == [
        ("leak", 1000, 1, leak["message"], hostile.file, 7)
    ]
    frames = sql(database, "SELECT function FROM finding_frames ORDER BY depth")
    assert frames == [(frame["function"],) for frame in leak["stack"]]
    name = hostile.name
    ((domain, attributes),) = sql(database, "SELECT domain, attributes FROM spans LIMIT 1")
    assert (domain, json.loads(attributes)) == (name, {name: name})
    assert (name,) in sql(database, "SELECT note FROM notes")


def test_parquet_has_the_same_tables(lab, served, hostile):
    many = lab.compile("""
        int main(void) {
          accelscope_pool pool = accelscope_pool_open("many", 0);
          for (int i = 0; i < 90000; ++i) {
            accelscope_pool_allocate(pool, 4096L * (i + 1), i % 4000);
            if (i % 7) accelscope_pool_free(pool, 4096L * (i + 1));
          }
        }
    """)
    inputs = served.trace, hostile.trace, lab.trace(many).trace
    database = export("sqlite", *inputs, output=lab.directory / "tables.db")
    directory = export("parquet", *inputs, output=lab.directory / "tables")
    assert sorted(file.stem for file in directory.iterdir()) == sorted(table_names(database))
    types = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR"}
    for name in table_names(database):
        table = duckdb.read_parquet(str(directory / f"{name}.parquet"))
        columns = sql(database, "SELECT name, type FROM pragma_table_info(?)", name)
        assert list(zip(table.columns, map(str, table.types), strict=True)) == [
            (column, types[kind]) for column, kind in columns
        ]
        assert table.fetchall() == sql(database, f"SELECT * FROM {name}")
    groups = f"SELECT num_row_groups FROM parquet_file_metadata('{directory}/blocks.parquet')"
    assert duckdb.sql(groups).fetchall()[0][0] > 1
    # Each process has stacks of its own.
    assert sql(
        database,
        """SELECT DISTINCT name, function FROM blocks JOIN pools ON pools.id = pool
           JOIN stacks ON stacks.id = stack WHERE name IN ('cache', 'many') ORDER BY 1""",
    ) == [("cache", "work"), ("many", "main")]


def test_pytorch_training(lab):
    script = lab.script("""
        import torch
        model = torch.nn.Linear(64, 64)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(3):
            model(torch.ones(512, 64)).sum().backward()  # @forward
            optimizer.step()
    """)
    report = lab.trace(sys.executable, script, options=("--search-time", "0"))
    database = export("sqlite", report.trace)
    pool = report.pool("torch.cpu")
    assert sql(
        database,
        """SELECT sum(bytes) FROM blocks JOIN pools ON pools.id = pool
           JOIN processes ON processes.id = process
           WHERE pools.name = 'torch.cpu' AND coalesce(freed_ns > teardown_ns, 1)""",
    ) == [(pool["live_bytes"],)]
    assert sql(database, "SELECT step FROM steps") == [(1,), (2,), (3,)]
    assert (script.line("forward"), "aten::addmm") in sql(
        database, "SELECT line, operator FROM blocks JOIN stacks ON id = stack"
    )


def test_requests_and_batches(lab):
    script = lab.script("""
        from accelscope import instant, span
        for request, tokens in (("short", 1), ("long", 3)):
            instant("httpReq", request=request)
            for name in ("recvReq", "Enqueue", "Dequeue"):
                instant(name, request=request)
            for token in range(1, tokens + 1):
                kind = {"request": request, "batch_type": "decode" if token > 1 else "prefill"}
                with span("batchFrameworkProcessing", **kind):
                    pass
                with span("modelExec", tokens=1 if token > 1 else 9, **kind), span("forward"):
                    pass
                with span("postprocess", **kind):
                    pass
                counts = {"recvTokenSize": 9, "replyTokenSize": token}
                reason = "length" if token == tokens else None
                if reason:
                    instant("Finish", request=request, finishReason=reason, **counts)
                instant("httpRes", request=request, stream=1, finishReason=reason, **counts)
    """)
    report = lab.trace_python(script, options=("--host", "off"))
    database = export("sqlite", report.trace)
    keys = ("status", "input_tokens", "output_tokens", "ttft_ms", "tpot_ms", "e2e_ms")
    rows = sql(database, f"SELECT request_id, {', '.join(keys)} FROM requests")
    assert rows == [pick(each, "id", *keys) for each in report["serving"]["requests"]]
    assert [row[:4] for row in rows] == [("short", "finished", 9, 1), ("long", "finished", 9, 3)]
    slowest = max(rows, key=lambda row: row[-1])
    phases = sql(database, documented_queries()[2])
    assert {row[0] for row in phases} == {slowest[0]}
    assert sum(row[2] for row in phases) == pytest.approx(slowest[-1])
    for table, span in (("batches", "batchFrameworkProcessing"), ("model_runs", "modelExec")):
        assert sql(database, f"SELECT process, start_ns, end_ns, type, size FROM {table}") == sql(
            database,
            """SELECT process, start_ns, end_ns, attributes ->> 'batch_type', 1 FROM spans
               WHERE name = ?""",
            span,
        )
    assert sql(database, "SELECT tokens FROM model_runs") == [(9,), (9,), (1,), (1,)]


def test_the_docs_name_every_column(database):
    documented = {
        table: set(re.findall(r"`(\w+)`", columns))
        for table, columns in re.findall(r"^\| `(\w+)` \|[^|]*\|(.*)\|$", DOCUMENT, re.MULTILINE)
    }
    for name in table_names(database):
        columns = {each for (each,) in sql(database, "SELECT name FROM pragma_table_info(?)", name)}
        assert columns <= documented[name], name


def test_the_queries_in_the_docs(served, database):
    lines, stack, _ = documented_queries()
    assert sql(database, lines)[0][-2:] == (served.source.line("brief"), 6000)
    assert [row[0] for row in sql(database, stack)][-2:] == ["work", "<module>"]
