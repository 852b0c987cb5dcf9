"""The public names of this checkout. Run it to add the new ones to the lists in `public`."""

import ast
import importlib
import inspect
import json
import re
import shutil
import tempfile
from pathlib import Path

from harness import COMMAND, ROOT, check

HERE = Path(__file__).parent
TRACES = HERE / "traces"


def without_comments(header):
    text = (ROOT / "include/accelscope" / header).read_text()
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)


def c_names():
    """With their types, and the table's members with their places: old binaries count on both."""
    text = without_comments("accelscope.h")
    yield from re.findall(r"#define (ACCELSCOPE_\w+ \d+)", text)
    text = " ".join(text.split())
    yield from re.findall(r"ACCELSCOPE_CALL ([\w ]+ accelscope_\w+\([^)]*\))", text)
    yield from re.findall(r"typedef \w+ accelscope_\w+(?=;)", text)
    yield re.search(r"typedef struct accelscope_detail .*? accelscope_detail", text)[0]
    members = re.search(r"struct accelscope_api \{ (.*?); \};", text)[1].split("; ")
    yield from (f"accelscope_api[{place}] {member}" for place, member in enumerate(members))
    pattern = r"^(?:class|using) (\w+)|^inline [\w:]+ (\w+)\("
    for names in re.findall(pattern, without_comments("accelscope.hpp"), flags=re.MULTILINE):
        yield "accelscope::" + "".join(names)


def names_in(path, value):
    yield path
    if not str(getattr(value, "__module__", "")).startswith("accelscope"):
        return
    function = value.__init__ if inspect.isclass(value) else value
    if inspect.isfunction(function):
        for name in inspect.signature(function).parameters:
            if name != "self":
                yield f"{path}({name})"
    if inspect.isclass(value):
        for name, member in vars(value).items():
            if not name.startswith("_"):
                yield from names_in(f"{path}.{name}", member)


def native_arguments(public):
    """A function that is written in C has its signature in the stub alone."""
    stub = ast.parse((ROOT / "python/accelscope/_native.pyi").read_text())
    for node in stub.body:
        if isinstance(node, ast.FunctionDef) and node.name in public:
            for argument in (*node.args.args, *node.args.kwonlyargs):
                yield f"accelscope.{node.name}({argument.arg})"


def python_names():
    package = importlib.import_module("accelscope")
    for name in (*package.__all__, "range", "open", "Report", "Error"):
        yield from names_in(f"accelscope.{name}", getattr(package, name))
    yield from native_arguments(package.__all__)
    findings = importlib.import_module("accelscope.findings")
    for kind in (findings.Finding, findings.Related, findings.Frame):
        yield from (f"accelscope.findings.{kind.__name__}.{name}" for name in kind.__annotations__)
    with package.open(TRACES / "memory") as report:
        for path, value in (("Report", report), ("tables.Table", report.query("SELECT 1"))):
            yield from (f"accelscope.{path}.{name}" for name in dir(value) if name[0] != "_")
        for name, table in report.tables.items():
            yield from (f"accelscope.Report.tables[{name}].{column}" for column in table.columns)


def flags():
    overview = check(COMMAND, "--help").stdout
    yield from re.findall(r"^  (--[\w-]+)", overview, re.MULTILINE)
    for command in re.findall(r"^  (\w+)  ", overview.split("Subcommands:")[1], re.MULTILINE):
        text = check(COMMAND, command, "--help").stdout.split("Examples:")[0]
        for names in re.findall(r"^  (-[\w,-]+)", text, re.MULTILINE):
            yield from (f"{command} {name}" for name in names.split(",") if name)
        for flag, words in re.findall(r"^  (--[\w-]+) ([a-z]+(?:[|,][a-z]+)+)", text, re.MULTILINE):
            yield from (f"{command} {flag} {word}" for word in re.split("[|,]", words))
        for flag, lead in (("--to", "One of"), ("--fail-on", "or worse:")):
            if listed := re.search(rf"{lead}\s+((?:[\w-]+,\s+)+[\w-]+)", text):
                yield from (f"{command} {flag} {word}" for word in re.findall(r"[\w-]+", listed[1]))


def key_paths(value, path=""):
    if isinstance(value, list):
        for each in value:
            yield from key_paths(each, path + "[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from key_paths(each, f"{path}.{key}")


def json_keys():
    """Those that the committed traces lead to."""
    with tempfile.TemporaryDirectory() as folder:
        # A report packs a raw trace where it lies.
        traces = Path(shutil.copytree(TRACES, Path(folder, "traces")))
        calls = [("report", trace, "--launches") for trace in traces.iterdir() if trace.is_dir()]
        calls += [("diff", traces / "memory@2", traces / "memory@9")]
        calls += [("diff", traces / "training@1", traces / "training@4")]
        calls += [("diff", traces / "serving", traces / "queued")]
        for call in calls:
            yield from key_paths(json.loads(check(COMMAND, *call, "--json", "-").stdout))


SURFACES = {"c": c_names, "python": python_names, "flags": flags, "json": json_keys}


def listed(surface):
    return {*(HERE / "public" / f"{surface}.txt").read_text().splitlines()}


if __name__ == "__main__":
    for surface, names in SURFACES.items():
        lines = sorted(listed(surface) | {*names()})
        (HERE / "public" / f"{surface}.txt").write_text("".join(f"{line}\n" for line in lines))
