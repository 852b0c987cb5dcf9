import sys

import pytest

pytest.register_assert_rewrite("browsing", "dumps", "harness", "serving.page")

from fakes.toolkits import build_ascend, build_cuda  # noqa: E402
from harness import OTHER_TORCHES, Lab, conda_python, python_with_torch  # noqa: E402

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


@pytest.fixture(
    params=[None, *(pytest.param(version, marks=pytest.mark.full) for version in OTHER_TORCHES)],
    ids=lambda version: version or "pinned",
)
def torch_python(request):
    return python_with_torch(request.param) if request.param else sys.executable


ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}


@pytest.fixture(params=ALLOCATORS)
def allocator(request):
    return {"LD_PRELOAD": ALLOCATORS[request.param]}


@pytest.fixture(scope="session")
def ascend_releases(tmp_path_factory):
    return build_ascend(tmp_path_factory.mktemp("ascend"))


@pytest.fixture
def ascend(ascend_releases):
    return ascend_releases["open"]


@pytest.fixture(params=["open", "symbolic", "old"])
def any_ascend(request, ascend_releases):
    return ascend_releases[request.param]


@pytest.fixture(scope="session")
def cuda(tmp_path_factory):
    return build_cuda(tmp_path_factory.mktemp("cuda"))


@pytest.fixture(scope="module")
def browser():
    from browsing import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture(params=[True, False], ids=["faulty", "correct"])
def faulty(request):
    return request.param
