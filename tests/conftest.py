import sys

import pytest

pytest.register_assert_rewrite("harness", "dumps")

from fakes.toolkits import build_ascend, build_cuda  # noqa: E402
from harness import CACHE, ROOT, Lab, check, conda_python  # noqa: E402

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


OTHER_TORCHES = [("3.10.22", "2.1.2"), ("3.12.15", "2.6.0"), ("3.14.8", "2.10.0")]


@pytest.fixture(
    params=[None, *(pytest.param(pair, marks=pytest.mark.full) for pair in OTHER_TORCHES)],
    ids=lambda pair: pair[1] if pair else "pinned",
)
def torch_python(request):
    if request.param is None:
        return sys.executable
    python, torch = request.param
    environment = CACHE / f"torch-{torch}"
    numpy = "numpy==1.26.4" if python < "3.13" else "numpy==2.4.6"
    install = [ROOT / "scripts/python-env", environment, conda_python(f"python={python}")]
    check(*install, f"torch=={torch}", numpy, timeout=3600)
    return environment / "bin/python"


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


@pytest.fixture(params=[True, False], ids=["faulty", "correct"])
def faulty(request):
    return request.param
