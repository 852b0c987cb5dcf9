# Every target installs what it needs. See docs/development.md.

ACCELSCOPE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/accelscope
SYSTEM_PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
export ACCELSCOPE_CACHE

# One environment for each set of pins, so that checkouts of different ages can share the cache.
pins := $(shell cat requirements/torch.txt requirements/constraints.txt | sha256sum | cut -c1-12)
environment := $(ACCELSCOPE_CACHE)/python-$(pins)
python := $(environment)/bin/python
pip_install = scripts/python-env $(environment) $(SYSTEM_PYTHON) -c requirements/constraints.txt \
	-r requirements/$(1).txt

command := build/release/bin/accelscope
with_package := PYTHONPATH=$(CURDIR)/build/release/python
pytest := $(with_package) $(python) -m pytest -n $(shell nproc) --dist loadfile
c_sources = $(shell find bench examples include python src tests -regex '.*\.\(c\|cpp\|h\|hpp\)')

export CCACHE_DIR ?= $(ACCELSCOPE_CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
# For the precompiled headers of cmake/checked.cmake.
export CCACHE_SLOPPINESS := pch_defines,time_macros
export CCACHE_PCH_EXTSUM := 1
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
configure = cmake -S . -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	-DACCELSCOPE_WERROR=ON

.NOTPARALLEL:
.PHONY: build demo demo-serving test test-full pytest lint format unit-test fuzz bench wheel clean torch tools configure-checked

build:
	@scripts/install-packages build
	$(configure) -B build/release -DACCELSCOPE_PYTHON=ON -DPython_EXECUTABLE=$(SYSTEM_PYTHON)
	cmake --build build/release

demo: build torch
	rm -rf build/demo
	$(command) run -o build/demo -- $(python) examples/train.py

sglang := $(ACCELSCOPE_CACHE)/sglang-0.5.18
demo_model := HuggingFaceTB/SmolLM2-135M-Instruct

demo-serving: build torch tools
	@scripts/server-env $(sglang) $(python)
	rm -rf build/demo-serving
	model=$$($(python) -c 'import huggingface_hub as hub; print(hub.snapshot_download( \
		"$(demo_model)", allow_patterns=["*.json", "model.safetensors"]))') && \
	PATH=$(CURDIR)/build/release/bin:$(sglang)/bin:$$PATH PYTHONPATH=$(CURDIR)/tests/fakes/servers \
		SGLANG_USE_CPU_ENGINE=1 SGLANG_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo HF_HUB_OFFLINE=1 \
		OMP_NUM_THREADS=1 scripts/on-loopback examples/serve_sglang.sh build/demo-serving \
		--model-path "$$model" --device cpu --attention-backend torch_native \
		--grammar-backend none --dtype float32 --max-total-tokens 4096

test: build torch lint unit-test
	$(pytest) -m "not full"

test-full: build torch lint unit-test pytest

pytest: build torch tools
	@scripts/install-packages full
	$(pytest) $(TESTS)

unit-test: configure-checked
	cmake --build build/checked --target accelscope_tests accelscope_fuzz
	build/checked/tests/accelscope_tests --gtest_brief=1

fuzz: configure-checked
	cmake --build build/checked --target accelscope_fuzz
	PYTHONPATH=tests $(python) -m fuzz.campaign $(FUZZ_OPTIONS)

lint: torch configure-checked
	clang-format-19 --dry-run --Werror $(c_sources)
	$(python) -m ruff format --check
	$(python) -m ruff check
	$(python) -m mypy --cache-dir $(ACCELSCOPE_CACHE)/mypy
	NODE_PATH=/usr/share/nodejs eslint --format unix web
	tsc --project web
	$(python) scripts/check_layers.py
	$(python) scripts/tidy.py build/checked

format: tools
	clang-format-19 -i $(c_sources)
	$(python) -m ruff check --fix-only
	$(python) -m ruff format

bench: build torch tools
	@scripts/install-packages bench
	@$(call pip_install,bench)
	$(with_package) $(python) bench/run.py $(command) $(BENCH_OPTIONS)

# auditwheel gives the wheel its tag, and refuses one that needs more than the tag allows.
wheel: tools
	@$(call pip_install,wheel)
	rm -rf build/wheel/unchecked
	toolchain=$$(scripts/portable-toolchain $(ACCELSCOPE_CACHE)) && \
	ACCELSCOPE_TOOLCHAIN=$$toolchain $(python) -m build --wheel --no-isolation \
		-o build/wheel/unchecked -Cbuild-dir=build/wheel/$${toolchain##*/} \
		-Ccmake.define.CMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/portable-toolchain.cmake \
		-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache
	PATH=$(environment)/bin:$$PATH auditwheel repair --plat manylinux_2_28_$(shell uname -m) \
		--only-plat -w dist build/wheel/unchecked/*.whl

clean:
	rm -rf build dist

torch:
	@scripts/install-packages build
	@$(call pip_install,torch)

tools:
	@scripts/install-packages build test
	@$(call pip_install,tools)

# CMake forgets its other options when a directory's compiler changes.
configure-checked: tools
	@grep -qs '^CMAKE_CXX_COMPILER:.*clang' build/checked/CMakeCache.txt || rm -rf build/checked
	$(configure) -B build/checked -DCMAKE_CXX_COMPILER=clang++-19 \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O0 -g1" \
		-DACCELSCOPE_TESTS=ON -DACCELSCOPE_SANITIZE=ON \
		-DACCELSCOPE_PYTHON=ON -DPython_EXECUTABLE=$(SYSTEM_PYTHON)
