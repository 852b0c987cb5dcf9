import os
import shutil
import sys

from harness import COMMAND, accelscope, run


def verdicts(result):
    lines = [line for line in result.stdout.splitlines() if not line.startswith(" ")]
    return {line[8:20].strip(): line[:8].strip() for line in lines}


def test_it_proves_what_would_attach():
    result = accelscope("doctor", "--python", sys.executable, "sh")
    topics = ["recorder", "host", "python", "python api", "pytorch", "program"]
    assert (result.returncode, [verdicts(result)[topic] for topic in topics]) == (0, ["ok"] * 6)
    assert "CPU tensors and operator names" in result.stdout


def test_what_is_not_installed_is_no_problem(lab):
    python = lab.write("python", f'#!/bin/sh\nexec {sys.executable} -I -S "$@"')
    python.path.chmod(0o755)
    result = accelscope("doctor", "--python", python)
    assert (result.returncode, verdicts(result)["python"]) == (0, "ok")
    assert verdicts(result)["pytorch"] == verdicts(result)["python api"] == "absent"


def test_what_start_up_code_allocates_is_not_taken_for_the_probe(lab):
    lines = "\\n".join(f"kept{line} = bytes(99999)" for line in range(9))
    lab.write("site/sitecustomize.py", f"exec('{lines}')")
    lab.write("site/torch.py", "raise ModuleNotFoundError(name='torch')")
    environment = {**os.environ, "PYTHONPATH": str(lab.directory / "site")}
    assert (
        verdicts(accelscope("doctor", "--python", sys.executable, env=environment))["python"]
        == "ok"
    )


def test_it_says_how_to_mend_what_would_not(lab):
    result = accelscope("doctor", "--python", "true", lab.compile("int main() {}", "-static"))
    assert (result.returncode, verdicts(result)["python"]) == (1, "problem")
    assert "statically linked\n" + " " * 20 + "to mend: link it dynamically" in result.stdout


def test_a_missing_recorder_is_named(lab):
    (lab.directory / "bin").mkdir()
    result = run(shutil.copy(COMMAND, lab.directory / "bin"), "doctor")
    assert (result.returncode, "the recorder is missing from" in result.stdout) == (1, True)
