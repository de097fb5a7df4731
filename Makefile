# A thin layer over CMake. Each target installs what it lacks.
.PHONY: build quick sanitized thread fuzzers fuzzers-repeat run test test-long fuzz lint format deb dist rpm image references bench hardware-bundle hardware-check clean

SANITIZERS = address,undefined,float-cast-overflow
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING
BUNDLE = --bundle --platform=node --format=esm --packages=external --log-level=warning
PYTEST = /usr/bin/python3 -m pytest -q -rsf -n 6
# A file's tests stay on one worker, which then starts their servers once.
QUICK = -m "not long" --dist loadfile
SEEDED_FUZZ = scripts/fuzz -seed=1 -runs=5000

build:
	@scripts/install build
	@test -e build/build.ninja || $(CONFIGURE) -B build
	@cmake --build build

# make quick [ALSO=test_ledger]: with no link-time optimization, a change is built in seconds.
quick:
	@scripts/install build
	@scripts/install test
	@test -e build/quick/build.ninja || $(CONFIGURE) -B build/quick -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 \
		-DGPUSIGHT_UNIT_TESTS=ON
	@cmake --build build/quick --target gpusight gpusight-agent $(ALSO)

sanitized: build
	@scripts/install test
	@$(CONFIGURE) -B build/sanitized -DGPUSIGHT_SANITIZE=$(SANITIZERS) -DGPUSIGHT_UNIT_TESTS=ON >/dev/null
	@cmake --build build/sanitized

thread: build
	@$(CONFIGURE) -B build/thread -DGPUSIGHT_SANITIZE=thread >/dev/null
	@cmake --build build/thread

fuzzers: build
	@scripts/install test
	@$(CONFIGURE) -B build/fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-DFUZZING \
		-DGPUSIGHT_SANITIZE=fuzzer-no-link,$(SANITIZERS) >/dev/null
	@cmake --build build/fuzz --target fuzzers

# Two runs must keep the same inputs, or a failure of `make test` could not be had again.
fuzzers-repeat: fuzzers
	rm -rf build/fuzz/corpus build/fuzz/first-corpus
	$(SEEDED_FUZZ)
	mv build/fuzz/corpus build/fuzz/first-corpus
	$(SEEDED_FUZZ)
	diff -rq build/fuzz/first-corpus build/fuzz/corpus

# make run [HOSTS=gpu1,gpu2] [FLAGS='--listen 127.0.0.1:9000']
run: build
	@exec scripts/run $(FLAGS)

test: sanitized fuzzers
	ctest --test-dir build/sanitized --output-on-failure -j 2
	$(SEEDED_FUZZ)
	node_modules/.bin/esbuild tests/browser/*.test.ts $(BUNDLE) --outdir=build/browser
	ls build/browser/*.test.js | xargs -P 2 -n 1 node --test
	$(PYTEST) $(QUICK)

test-long: sanitized thread fuzzers-repeat
	@for part in deb rpm image arm64 vm; do scripts/install $$part; done
	cmake --build build --target soak trace fault_trace
	printf '%s\n' build/soak build/trace build/fault_trace | xargs -P 2 -n 1 env
	ALL_SEEDS=1 ctest --test-dir build/sanitized --output-on-failure -j 2 -R 'time_passed|disorder'
	$(PYTEST) -m "long and not vm"
	$(PYTEST) -n 2 -m vm
	GPUSIGHT_BINARY=build/sanitized/gpusight $(PYTEST) $(QUICK)
	GPUSIGHT_BINARY=build/thread/gpusight TSAN_OPTIONS=halt_on_error=1 $(PYTEST) -m "not long and not replays" \
		tests/e2e/test_agent_*.py tests/e2e/test_ledger.py tests/e2e/test_store.py tests/e2e/test_findings.py \
		tests/e2e/test_sign_in.py tests/e2e/test_unix_users.py tests/e2e/test_claims.py \
		tests/e2e/test_bills.py tests/e2e/test_irreversible.py \
		tests/e2e/test_gaps.py tests/e2e/test_slurm_import.py tests/e2e/test_prometheus.py

# make fuzz [SECONDS=600]
fuzz: fuzzers
	scripts/fuzz -max_total_time=$(or $(SECONDS),600)

lint: sanitized
	@scripts/install lint
	scripts/lint

format:
	@scripts/install lint
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format -i

# make image [PUSH=REGISTRY/gpusight]
deb dist rpm image: build
	@scripts/install $@
	scripts/package $@ $(PUSH)

references: build
	@scripts/install test
	REWRITE_REFERENCES=1 $(PYTEST) tests/e2e/test_references.py

# make bench [ONLY=agent]
bench: build
	@scripts/install test
	node_modules/.bin/esbuild bench/page.ts $(BUNDLE) --outdir=build/bench
	/usr/bin/python3 bench $(ONLY)

hardware-bundle: build
	@scripts/install bundle
	tests/hardware/bundle build/hardware

# A machine that was given the bundle needs nothing else.
hardware-check:
	@if test -e build/build.ninja || ! test -e build/hardware/check; then $(MAKE) hardware-bundle; fi
	build/hardware/check

clean:
	rm -rf build node_modules tests/*/node_modules
