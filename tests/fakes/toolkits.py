"""Builds the stand-ins for vendors' libraries, and programs that use them."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from harness import CACHE, check

HERE = Path(__file__).parent
SITE_PACKAGES = Path(sysconfig.get_path("purelib"))
NVIDIA = SITE_PACKAGES / "nvidia/cu13"
PER_THREAD_STREAM = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"

# OpenCL needs no stand-in, only the same driver on every machine.
POCL = {
    "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
    "POCL_CACHE_DIR": str(CACHE / "pocl"),
    "PYOPENCL_NO_CACHE": "1",
}

OLD_ASCEND_LACKS = [
    "aclrtMallocAlign32",
    "aclrtMallocWithCfg",
    "aclrtMallocPhysical",
    "aclrtFreePhysical",
    "aclrtGetFunctionName",
    "aclrtPointerGetAttributes",
]


@dataclass
class Toolkit:
    """A folder of libraries, with what a program needs to be built and run against them."""

    folder: Path
    flags: list
    libraries: list
    env: dict

    def compile(self, lab, text, *flags, linked=True, **keywords):
        search = ["-L", self.folder, f"-Wl,-rpath-link,{self.folder}"]
        needed = [*search, *self.libraries] * linked
        prelude = ["-include", HERE / "must.h"]
        return lab.compile(text, *prelude, *self.flags, *flags, *needed, **keywords)

    def trace(self, lab, *command, env=None, **keywords):
        return lab.trace(*command, env={**self.env, **(env or {})}, **keywords)


def compile_objects(directory, sources, *flags):
    """Without debug information, like a vendor's."""

    def compile_one(source):
        output = directory / f"{Path(source).stem}.o"
        options = ["-std=c++20", "-O1", "-fPIC", "-Wall", "-Werror", *flags]
        check("g++", *options, "-c", HERE / source, "-o", output)
        return output.stem, output

    directory.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(pool.map(compile_one, sources))


def link(library, *inputs, hidden=(), version=""):
    library.parent.mkdir(parents=True, exist_ok=True)
    script = library.with_suffix(".map")
    exported = "global: *;" if version else ""
    script.write_text(f"{version} {{ {exported} local: {'; '.join(['_Z*', *hidden])}; }};")
    options = [f"-Wl,-soname,{library.name}", f"-Wl,--version-script={script}", "-Wl,-z,defs"]
    check("g++", "-shared", "-o", library, *inputs, *options)
    return library


def build_ascend(directory):
    """Three releases. In `symbolic` no call within a library can be intercepted; `old` has no
    `Impl` layer and lacks some functions."""
    names = ["torch_npu", "acl_impl", "runtime", "launch_support", "hal", "acl"]
    parts = compile_objects(directory, ["device_memory.cpp", *(f"ascend/{n}.cpp" for n in names)])
    toolkits = {}
    for release in ("open", "symbolic", "old"):
        folder = directory / release / "lib64"
        old = release == "old"
        binding = ["-Wl,-Bsymbolic"] * (release == "symbolic")
        hal = link(
            folder / "libascend_hal.so",
            *(parts["hal"], parts["device_memory"], *binding),
            hidden=["halMemCreateInner", "halMemReleaseInner"] * old,
        )
        bodies = [parts["acl_impl"]]
        runtime = link(
            folder / "libruntime.so",
            *(parts["runtime"], parts["launch_support"], *bodies * (not old), hal, *binding),
        )
        link(
            folder / "libascendcl.so",
            *(parts["acl"], *bodies * old, runtime, hal, *binding),
            hidden=["*Impl", *OLD_ASCEND_LACKS] * old,
        )
        link(folder / "libtorch_npu.so", parts["torch_npu"])
        if not old:
            (folder / "libms_tools_ext.so").touch()  # torch_npu looks for it.
        toolkits[release] = Toolkit(
            folder,
            flags=["-I", HERE / "ascend", "-include", "acl.h"],
            libraries=["-ltorch_npu", "-lascendcl", "-lruntime", "-lascend_hal"],
            env={"LD_LIBRARY_PATH": str(folder), "ASCEND_HOME_PATH": str(folder.parent)},
        )
    return toolkits


def functions_of(*files, options=()):
    lines = check("nm", "--defined-only", *options, *files).stdout.splitlines()
    return {line.split()[2].split("@")[0] for line in lines if " T " in line}


def build_cuda(directory):
    """The driver, and the runtime as a shared and as a static library."""
    headers = ["-isystem", NVIDIA / "include"]
    names = ["driver_lookup", "driver_contexts", "driver_memory", "driver_queries"]
    names += ["runtime", "runtime_memory"]
    twice = ["cuda/driver_work.cpp", "cuda/runtime_work.cpp"]
    sources = ["device_memory.cpp", *(f"cuda/{name}.cpp" for name in names), *twice]
    parts = compile_objects(directory, sources, *headers)
    per_thread = compile_objects(directory / "per_thread", twice, *headers, PER_THREAD_STREAM)
    objects = [*parts.values(), *per_thread.values()]
    runtime = [each for each in objects if each.name.startswith("runtime")]
    folder = directory / "lib"
    link(folder / "libcuda.so.1", *(o for o in objects if o not in runtime), "-Wl,-Bsymbolic")
    missing = functions_of(NVIDIA / "lib/libcudart.so.13", options=["-D"]) - functions_of(*runtime)
    link(
        folder / "libcudart.so.13",
        *(*runtime, "-Wl,-Bsymbolic"),
        *(f"-Wl,--defsym={name}=fakeCudaUnsupported" for name in sorted(missing)),
        version="libcudart.so.13",
    )
    check("ar", "rc", folder / "libcudart_static.a", *runtime)
    return Toolkit(
        folder,
        flags=[*headers, "-include", "cuda.h", "-include", "cuda_runtime_api.h"],
        libraries=["-l:libcudart.so.13", "-l:libcuda.so.1"],
        env={"LD_LIBRARY_PATH": str(folder)},
    )


def with_static_runtime(cuda):
    """As nvcc links by default. Only the driver's calls can be seen then."""
    return replace(cuda, libraries=["-lcudart_static", "-lstdc++"])
