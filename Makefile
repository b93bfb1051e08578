# A front for CMake's presets. Each target first installs the packages that it needs and lacks.
# Extra CMake options go in CMAKE_OPTIONS.
JOBS ?= $(shell nproc)

.PHONY: all demo test test-tsan lint format clean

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
	ctest --preset test

test-tsan:
	scripts/install-packages build test
	cmake --preset tsan $(CMAKE_OPTIONS)
	cmake --build --preset tsan -j $(JOBS)
	ctest --preset tsan

lint:
	scripts/install-packages build test lint
	cmake --preset test $(CMAKE_OPTIONS)
	scripts/lint $(JOBS)

format:
	scripts/install-packages lint
	scripts/lint --format

clean:
	rm -rf build
