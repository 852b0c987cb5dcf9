"""Runs first in every traced interpreter, since `accelscope run` puts its folder on PYTHONPATH.

It waits for the import of a package that accelscope has an adapter for. Until then it loads
nothing, leaves `sys.path` as the program would have had it, and runs the `sitecustomize` that it
hides. Any Python 3 can read this file.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec as Spec

HERE = os.path.dirname(__file__)

# The user's own accelscope, if there is one, may be of another release than the recorder.
PACKAGE = "_accelscope"

# Each adapter is a module of that package with a function `install`.
ADAPTERS = {"sglang": "hooks", "vllm": "hooks"}
if "ACCELSCOPE_CHECK" in os.environ:
    ADAPTERS.update(triton="triton_check", torch_npu="triton_check")


def load_package() -> None:
    import importlib.util

    spec = importlib.util.spec_from_file_location(
        PACKAGE, os.path.join(HERE, PACKAGE, "__init__.py")
    )
    if spec is None or spec.loader is None:
        raise ImportError(PACKAGE)
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[PACKAGE])


def install(adapter: str) -> None:
    import importlib

    try:
        if sys.hexversion < 0x030A0000:
            raise RuntimeError("they need Python 3.10 or later")
        if PACKAGE not in sys.modules:
            load_package()
        importlib.import_module(PACKAGE + "." + adapter).install()
    except Exception as error:
        problem = "the " + adapter + " adapters did not load: " + repr(error)
        native = sys.modules.get(PACKAGE + "._native")
        if native is None:
            sys.stderr.write("accelscope: " + problem + "\n")
        else:
            native.note(problem)


class ImportWatcher:
    """A finder that finds nothing by itself."""

    def __init__(self) -> None:
        self.waiting = set(ADAPTERS.values())

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Spec | None":
        adapter = ADAPTERS.get(name)
        if adapter in self.waiting:
            self.waiting.remove(adapter)
            install(adapter)
            if adapter == "triton_check":
                import importlib.util

                # Python 3.14 goes through a copy of `sys.meta_path`, without the adapter's finders.
                return importlib.util.find_spec(name)
        return None


def main() -> None:
    # Under nested runs, the folder of another installation may follow this one.
    ours = os.path.join("lib", "accelscope", "python")
    sys.path[:] = [entry for entry in sys.path if entry != HERE and not entry.endswith(ours)]
    sys.path_importer_cache.pop(HERE, None)
    if "ACCELSCOPE_TRACE" in os.environ:
        sys.meta_path.insert(0, ImportWatcher())
        if "ACCELSCOPE_SYMBOLS" in os.environ:
            install("hooks")
    # If there is no other, `site` expects the ImportError.
    del sys.modules[__name__]
    __import__(__name__)


main()
