import sys

import pytest

pytest.register_assert_rewrite("harness")

from harness import Lab, conda_python  # noqa: E402

OTHER_PYTHONS = ["3.10.22", "3.11.0", "3.12.15", "3.13.16", "3.14.8"]


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path.resolve())
    yield lab
    lab.close()


@pytest.fixture(
    params=["system", *(pytest.param(version, marks=pytest.mark.full) for version in OTHER_PYTHONS)]
)
def python(request):
    return sys.executable if request.param == "system" else conda_python(f"python={request.param}")


ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}


@pytest.fixture(params=ALLOCATORS)
def allocator(request):
    return {"LD_PRELOAD": ALLOCATORS[request.param]}
