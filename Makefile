# A front for CMake's presets. Each target first installs the packages that it needs and lacks.
# Extra CMake options go in CMAKE_OPTIONS.
JOBS ?= $(shell nproc)

# ccache is optional. CMake reads these when it first configures a folder.
ifneq ($(shell command -v ccache),)
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CMAKE_CUDA_COMPILER_LAUNCHER ?= ccache
endif

.PHONY: all demo build-tests test test-package test-tsan lint format clean

all:
	scripts/install-packages build
	cmake --preset default $(CMAKE_OPTIONS)
	cmake --build --preset default -j $(JOBS)

demo:
	scripts/install-packages build
	cmake --preset default $(CMAKE_OPTIONS)
	cmake --build --preset default -j $(JOBS) --target reside_cli reside-cg
	build/reside-cg --poisson 256

build-tests:
	scripts/install-packages build test
	cmake --preset test $(CMAKE_OPTIONS)
	cmake --build --preset test -j $(JOBS)

test: build-tests
	ctest --preset test -j $(JOBS)

test-package:
	scripts/install-packages build python
	cmake --preset default $(CMAKE_OPTIONS)
	cmake --build --preset default -j $(JOBS) --target reside_cli reside-cg reside_models example-tick
	scripts/test-package build

test-tsan:
	scripts/install-packages build test
	cmake --preset tsan $(CMAKE_OPTIONS)
	cmake --build --preset tsan -j $(JOBS)
	ctest --preset tsan -j $(JOBS)

lint:
	scripts/install-packages build test python lint
	scripts/lint -j $(JOBS)

format:
	scripts/install-packages lint
	scripts/lint --format

clean:
	rm -rf build
