# A front for CMake's presets. Each target first installs the packages that it needs and lacks.
# Extra CMake options go in CMAKE_OPTIONS.
JOBS ?= $(shell nproc)

.PHONY: all demo test test-package test-tsan lint format clean

all:
	scripts/install-packages build
	cmake --preset default $(CMAKE_OPTIONS)
	cmake --build --preset default -j $(JOBS)

demo:
	scripts/install-packages build
	cmake --preset default $(CMAKE_OPTIONS)
	cmake --build --preset default -j $(JOBS) --target reside_cli reside-cg
	build/reside-cg --poisson 256

test:
	scripts/install-packages build test
	cmake --preset test $(CMAKE_OPTIONS)
	cmake --build --preset test -j $(JOBS)
	ctest --preset test -j $(JOBS)

test-package:
	scripts/install-packages build python
	cmake --preset default $(CMAKE_OPTIONS)
	cmake --build --preset default -j $(JOBS) --target reside_cli reside-cg
	scripts/test-package build

test-tsan:
	scripts/install-packages build test
	cmake --preset tsan $(CMAKE_OPTIONS)
	cmake --build --preset tsan -j $(JOBS)
	ctest --preset tsan -j $(JOBS)

lint:
	scripts/install-packages build test python lint
	python3 -m venv build/lint/venv
	build/lint/venv/bin/pip install --quiet nanobind
	cmake --preset lint
	scripts/lint $(JOBS)

format:
	scripts/install-packages lint
	scripts/lint --format

clean:
	rm -rf build
