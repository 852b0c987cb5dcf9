"""Each way to install gives a command that works away from the checkout."""

import json
import os
import re
import shutil
import sys

import pytest

from harness import BUILD, ROOT, check, run

# Nothing of the checkout may leak into what is installed.
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository, so that uncommitted changes are what is tested."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("cmake", "include", "python", "src", "web"):
        shutil.copytree(ROOT / name, copy / name)
    for name in (".gitignore", "CMakeLists.txt", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, copy)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        check("git", *arguments, cwd=copy)
    return copy


def building_in(directory):
    """Laid out like `make build`, a build finds that one's objects in the compiler's cache."""
    launcher = directory / "launcher"
    launcher.write_text('#!/bin/sh\nCCACHE_BASEDIR=$(cd ../.. && pwd) exec ccache "$@"\n')
    launcher.chmod(0o755)
    return {
        **CLEAN,
        "CXX": "c++",
        "CMAKE_CXX_COMPILER_LAUNCHER": str(launcher),
        "SKBUILD_BUILD_DIR": "build/release",
        "SKBUILD_CMAKE_DEFINE": "ACCELSCOPE_WERROR=ON",
    }


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder]
    check(*build, cwd=repository, env=building_in(folder), timeout=1800)
    (wheel,) = folder.glob("*.whl")
    return wheel


def expect_working_command(lab, prefix):
    program = lab.directory / "leak"
    check("gcc", "-g", shutil.copy(ROOT / "examples/leak.c", lab.directory), "-o", program)
    command = [prefix / "bin/accelscope", "run", "--host", "all", "--", program]
    result = check(*command, cwd=lab.directory, env=CLEAN)
    assert "warning: 99.0 KiB in 99 blocks" in result.stderr
    assert "calloc(1, sizeof *node);" in result.stderr


def pip_install(lab, python, requirement, environment):
    prefix = lab.directory / "an environment"
    # Borrowing the tests' pip saves seconds, but it is too old to run on Python 3.12.
    borrows = python == sys.executable
    check(python, "-m", "venv", *["--without-pip"] * borrows, prefix)
    runner = sys.executable if borrows else prefix / "bin/python"
    pip = [runner, "-m", "pip", "--python", prefix / "bin/python", "install"]
    check(*pip, requirement, env=environment, timeout=1800)
    expect_working_command(lab, prefix)
    code = "import accelscope; accelscope.step()"
    command = [prefix / "bin/accelscope", "run", "--json", "-", "--", prefix / "bin/python"]
    result = check(*command, "-c", code, cwd=lab.directory, env=CLEAN)
    assert json.loads(result.stdout)["processes"][0]["steps"] == 1
    return prefix


def test_the_wheel(lab, python, wheel):
    assert "-cp310-abi3-" in wheel.name
    prefix = pip_install(lab, python, wheel, CLEAN)
    # Only Clang loads the pass, and the two must share their C++ library.
    libraries = (
        each for each in prefix.glob("lib/**/*.so") if each.name != "libaccelscope-pass.so"
    )
    binaries = [prefix / "bin/accelscope", *libraries]
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", check("readelf", "-d", *binaries).stdout)
    names = {binary.name for binary in binaries}
    assert {"libaccelscope-recorder.so", "libaccelscope-check.so", "_native.abi3.so"} <= names
    assert {name for name in needed if not name.startswith("ld-")} <= {"libc", "libm"}

    command = prefix / "bin/accelscope"
    check(command, "cc", ROOT / "examples/cc/scale.cu", "-o", "scale", cwd=lab.directory, env=CLEAN)
    result = check(
        command, "check", "--fail-on", "race", "--", "./scale", cwd=lab.directory, env=CLEAN
    )
    assert "[out-of-bounds]" in result.stderr


def test_a_git_url(lab, repository):
    environment = building_in(lab.directory)
    prefix = pip_install(lab, sys.executable, f"git+{repository.as_uri()}", environment)
    assert (prefix / "include/accelscope/accelscope.hpp").exists()


def test_cmake_install(lab):
    prefix = lab.directory / "prefix"
    check("cmake", "--install", BUILD, "--prefix", prefix)
    expect_working_command(lab, prefix)

    lab.write(
        "user/main.c", "#include <accelscope/accelscope.h>\nint main() { accelscope_step(); }"
    )
    lab.write(
        "user/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(accelscope REQUIRED)
        add_executable(user main.c)
        target_link_libraries(user accelscope::api)
        """,
    )
    build = lab.directory / "user/build"
    check("cmake", "-S", build.parent, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    check("cmake", "--build", build)
    assert lab.trace(build / "user")["processes"][0]["steps"] == 1


def test_a_source_build_names_the_missing_packages(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    result = run("cmake", "-S", ROOT, "-B", tmp_path, *nowhere)
    assert result.returncode != 0
    assert re.search(r"apt-get install.*libdw-dev.*libzstd-dev", result.stderr, re.DOTALL)
    assert "libcli11-dev" not in result.stderr


@pytest.mark.parametrize(
    ("header", "allowed"), [("base/ids.h", True), ("cli/main.h", False), ("../cli/main.h", False)]
)
def test_the_layer_check(lab, header, allowed):
    lab.write("src/trace/reader.cpp", f'#include "{header}"')
    result = run(sys.executable, ROOT / "scripts/check_layers.py", lab.directory)
    assert (result.returncode == 0, header in result.stderr) == (allowed, not allowed)
