# The front door. Each target first installs what it lacks, saying what; CMake does the building.
#
#   make          the tools, in build/bin        make lint     format, static analysis and layers
#   make demo     three pipelines, and pictures  make format   rewrite the sources in our format
#   make test     all tests                      make man      remake man/man1 from the tools
#   make bench    the tools beside their peers   make install  to PREFIX, under DESTDIR
#   make reproduce  the examples of both papers  make package  a Debian package, in build
#   make sanitize   unit tests, with ASan, UBSan make fuzz     the parsers, ten minutes each

SHELL := bash
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_OPTIONS ?=

folder := $(abspath $(BUILD))
export BACKSOLVE_BIN := $(folder)/bin
# Runs the rest of the line with what share/setup.sh found or installed.
within := . "$(folder)/environment.sh" &&
cxx_files = $(shell find lib tools tests -name '*.[ch]pp')

# Catch2 is installed later than the rest, so one that an earlier step found elsewhere is forgotten.
define configure
	@share/setup.sh "$(folder)" $(1)
	@$(within) cmake -S . -B "$(folder)" -G Ninja --log-level=WARNING -UCatch2_DIR $(CMAKE_OPTIONS)
endef

.PHONY: all demo test bench lint format man install package reproduce sanitize fuzz clean
.NOTPARALLEL:

all:
	$(call configure,build)
	@$(within) cmake --build "$(folder)" --target tools

demo: all
	@$(within) share/demo.sh "$(folder)/demo"

test:
	$(call configure,build test package)
	@$(within) cmake --build "$(folder)" --target tools unit-tests
	@$(within) "$(folder)/tests/unit-tests"
	@$(within) for bytes in 32 16; do BACKSOLVE_VECTOR_BYTES=$$bytes "$(folder)/tests/unit-tests" '[vector]' || exit; done
	@$(within) "$$PYTHON" -B -m pytest -q -rs -p no:cacheprovider tests/cli

bench: all
	@share/setup.sh "$(folder)" build bench
	@$(within) tests/bench/run.sh "$(folder)"

# These have a build of their own, by clang.
define sanitized
	@share/setup.sh "$(folder)" build test sanitize
	@$(within) CXX=$$(type -P clang++-19 || type -P clang++) cmake -S . -B "$(folder)/sanitized" -G Ninja \
	  --log-level=WARNING -DBACKSOLVE_SANITIZE=ON -DBACKSOLVE_MPI=OFF
	@$(within) cmake --build "$(folder)/sanitized" --target $(1)
endef

sanitize:
	$(call sanitized,unit-tests)
	@$(within) "$(folder)/sanitized/tests/unit-tests"

fuzz:
	$(call sanitized,fuzzers)
	@$(within) tests/fuzz/run.sh "$(folder)/sanitized"

lint:
	$(call configure,build test lint)
	@$(within) .ci/lint "$(folder)"

format:
	@share/setup.sh "$(folder)" build lint
	@$(within) clang-format-19 -i $(cxx_files) && "$(folder)/linters/bin/ruff" format --no-cache tests

man: all
	@for tool in $(basename $(notdir $(wildcard tools/*.cpp))); do "$(BACKSOLVE_BIN)/$$tool" --man > "man/man1/$$tool.1"; done

install: all
	@$(within) cmake --install "$(folder)" --prefix "$(PREFIX)"

package: all
	@share/setup.sh "$(folder)" build package
	@$(within) cpack --config "$(folder)/CPackConfig.cmake" -B "$(folder)"

reproduce: all
	@$(within) $(MAKE) -s -f share/workflows/reproduce.mk OUT="$(folder)/reproduction"

clean:
	@$(within) cmake --build "$(folder)" --target clean
