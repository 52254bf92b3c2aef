PYTHON_BIN := $(CURDIR)/.cache/venv/bin
PAGE_LINTERS := $(CURDIR)/.cache/page-linters/node_modules
# The demo is too small for threads, which make it 100 times slower on busy cores, and its wheel has no source lines.
DEMO_SETTINGS := OMP_NUM_THREADS=$${OMP_NUM_THREADS:-1} OMP_PROC_BIND=$${OMP_PROC_BIND:-false} KP_LINES=0
export PATH := $(CURDIR)/.cache/node/bin:$(PATH)

.PHONY: build demo test lint bench gpu-pack

build:
	cargo build --release
	@cd target/release && while read -r other name; do \
		ln -sf "libkp_$$name.so" "$$(echo "$$other" | sed 's/^kp_/libkp_/').so"; \
	done <"$(CURDIR)/profiling/launch/other-names.txt"
	@cd target/release && for library in libkp_*.so; do ln -sf "$$library" "$${library#lib}"; done

# These two set up first, so that nobody waits for the build to hear of a missing package.
demo:
	tests/setup.sh --debian peclet-dem
	$(MAKE) --no-print-directory build
	$(DEMO_SETTINGS) target/release/kp run -- "$(PYTHON_BIN)/python" tests/apps/dem.py

test:
	tests/setup.sh --debian all
	$(MAKE) --no-print-directory build
	cargo test --workspace --no-fail-fast
	tests/aarch64.sh

lint:
	tests/setup.sh --debian system micromamba node linters page-linters puppeteer
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0r "$(PYTHON_BIN)/shellcheck"
	git ls-files -z '*.py' | xargs -0r "$(PYTHON_BIN)/ruff" check --no-cache
	git ls-files -z '*.py' | xargs -0r "$(PYTHON_BIN)/ruff" format --no-cache --check
	git ls-files -z '*.py' ':!tests' ':!spack' | xargs -0r "$(PYTHON_BIN)/mypy" --strict --cache-dir .cache/mypy
	git ls-files -z '*.js' '*.cjs' | NODE_PATH="$(PAGE_LINTERS)" xargs -0r "$(PAGE_LINTERS)/.bin/eslint" --config tests/page/eslint.config.cjs
	"$(PAGE_LINTERS)/.bin/tsc" --project tests/page

# UPSTREAM: a folder of upstream's prebuilt libraries, to measure beside ours. RELEASED: the same for a released
# build of ours. ONLY: part of the names of the rows to run.
bench: build
	cargo build --release -p kp-tests
	target/release/kp-bench $(if $(UPSTREAM),--upstream "$(UPSTREAM)") $(if $(RELEASED),--released "$(RELEASED)") \
		$(if $(ONLY),--only "$(ONLY)") $(BENCH_ARGS)

# Needs no GPU. On a machine that has one: python3 gpu-pack/run.py
gpu-pack: build
	tests/gpu/pack.sh target/release build/gpu-pack
