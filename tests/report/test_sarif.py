"""`--sarif`, against the schema of SARIF 2.1.0."""

import json
import resource
from urllib.parse import unquote_to_bytes

import pytest

from consumers import sarif_run
from dumps import refusal
from harness import COMMAND, accelscope, check

FAULTY = """
    void *volatile kept;
    int main(int argc, char **argv) {
      accelscope_pool pool = accelscope_pool_open("pool", 0);
      accelscope_pool_allocate(pool, 4096, 64); // @allocated
      accelscope_pool_free(pool, 4096); // @freed
      if (argc == 1) return 0;
      accelscope_pool_free(pool, 4096); // @again
      kept = malloc(1 << 22); // @leak
      kept = NULL;
    }
"""


@pytest.fixture
def program(lab):
    return lab.compile(FAULTY)


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"], physical["region"]["startLine"]


def sarif_of(*arguments, **options):
    return sarif_run(check(COMMAND, *arguments, "--sarif", "-", **options).stdout)


def test_results_point_at_the_lines(lab, program):
    report = lab.trace(program, "faulty", options=("--host", "all", "--sarif", "out.sarif"))
    run = sarif_run((lab.directory / "out.sarif").read_text())
    assert run == sarif_of("report", report.trace, cwd=lab.directory)
    file = {"uri": "program.c", "uriBaseId": "SRCROOT"}
    assert run["originalUriBaseIds"] == {"SRCROOT": {"uri": lab.directory.as_uri() + "/"}}
    assert [
        (each["ruleId"], each["level"], place(each["locations"][0])) for each in run["results"]
    ] == [
        ("double-free", "error", (file, program.line("again"))),
        ("leak", "warning", (file, program.line("leak"))),
    ]
    for result, finding in zip(run["results"], report["findings"], strict=True):
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == finding["kind"]
        assert result["message"]["text"] == f"{finding['message']}\nhelp: {finding['help']}"
        assert len(result["stacks"][0]["frames"]) == len(finding["stack"])
    related = {
        each["message"]["text"]: place(each)[1] for each in run["results"][0]["relatedLocations"]
    }
    assert related == {role: program.line(role) for role in ("allocated", "freed")}
    assert run["results"][1]["properties"]["bytes"] == 1 << 22


def test_a_clean_run_has_no_results(lab, program):
    run = sarif_of("report", lab.trace_all(program).trace)
    assert (run["results"], run["invocations"][0]["executionSuccessful"]) == ([], True)


def test_a_finding_with_no_line_is_put_in_its_input(lab, program):
    trace = lab.trace(program, "faulty", options=("--stacks", "none")).trace
    (result,) = sarif_of("report", trace.name, cwd=lab.directory)["results"]
    assert result["locations"] == [{"physicalLocation": {"artifactLocation": {"uri": trace.name}}}]


def test_a_damaged_trace_does_not_pass_for_clean(lab, program):
    trace = lab.trace_all(program).trace
    (image,) = trace.glob("*.trace")
    image.write_bytes(image.read_bytes()[:-10])
    (invocation,) = sarif_of("report", trace)["invocations"]
    assert not invocation["executionSuccessful"]
    assert invocation["toolExecutionNotifications"][0]["level"] == "warning"


def test_fingerprints_outlast_a_move_of_the_lines(lab, program):
    def fingerprints(source):
        results = sarif_of("report", lab.trace_all(source, "faulty").trace)["results"]
        return [result["partialFingerprints"]["accelscope/v1"] for result in results]

    before = fingerprints(program)
    assert len(set(before)) == 2
    assert fingerprints(lab.compile("\n\n" + FAULTY, name="moved/program.c")) == before


def test_diff_and_check_write_it_too(lab, program):
    before, after = lab.trace_all(program).trace, lab.trace_all(program, "faulty").trace
    (result,) = sarif_of("diff", before, after)["results"]
    assert (result["ruleId"], place(result["locations"][0])[1]) == (
        "regression",
        program.line("leak"),
    )
    output = lab.directory / "check.sarif"
    checked = accelscope(
        "check", "-o", lab.next_trace(), "--sarif", output, "--", program, "faulty"
    )
    assert checked.returncode == 1
    assert [result["ruleId"] for result in sarif_run(output.read_text())["results"]] == [
        "double-free"
    ]


def test_names_stay_text(lab):
    program = lab.compile(r"""
        void *volatile kept;
        #line 7 "/so urce/<i>\"%41#?\xfd.c"
        int main(void) {
          accelscope_find_api()->note("{0} [a](b) \xff");
          kept = malloc(9);
          kept = NULL;
        }
    """)
    run = sarif_of("report", lab.trace_all(program).trace)
    uri = place(run["results"][0]["locations"][0])[0]["uri"]
    assert uri == "file:///so%20urce/%3Ci%3E%22%2541%23%3F%FD.c"
    assert unquote_to_bytes(uri).endswith(b'<i>"%41#?\xfd.c')
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert note["message"]["text"] == r"{{0}} \[a\](b) \\xff"


def test_a_failure_spares_the_file_behind_a_link(lab, program):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old, link = lab.write("old.sarif", "old").path, lab.directory / "latest.sarif"
    link.symlink_to(old)
    arguments = ("report", lab.trace(program).trace, "--sarif", link)
    assert accelscope(*arguments, preexec_fn=limit_file_size).returncode == 2
    assert old.read_text() == "old"
    check(COMMAND, *arguments)
    assert (link.is_symlink(), sarif_run(old.read_text())["results"]) == (True, [])


def test_wrong_places(lab, program):
    trace = lab.trace(program).trace
    assert "cannot both write -" in refusal("report", trace, "--sarif", "-", "--json", "-")
    assert "cannot write" in refusal("run", "--sarif", lab.directory / "absent/out", "--", "true")
    output = lab.directory / "out.json"
    result = accelscope("report", trace, "--sarif", trace / "session", "--json", output)
    assert (result.returncode, "never overwritten" in result.stderr) == (2, True)
    assert json.loads(output.read_text())["complete"]
