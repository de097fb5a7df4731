# A thin layer over CMake. Each target installs what it lacks.
.PHONY: build sanitized run test test-long lint format deb dist references bench hardware-bundle hardware-check clean

PYTEST = /usr/bin/python3 -m pytest -q -rs -n 4

build:
	@scripts/install build
	@test -e build/build.ninja || cmake -S . -B build -G Ninja --log-level=WARNING
	@cmake --build build

sanitized: build
	@scripts/install test
	@test -e build/sanitized/build.ninja || cmake -S . -B build/sanitized -G Ninja --log-level=WARNING -DGPUSIGHT_SANITIZE=ON
	@cmake --build build/sanitized

# make run [HOSTS=gpu1,gpu2] [FLAGS='--listen 127.0.0.1:9000']
run: build
	@exec scripts/run $(FLAGS)

test: sanitized
	ctest --test-dir build/sanitized --output-on-failure
	node_modules/.bin/esbuild tests/browser/*.test.ts --bundle --platform=node --format=esm --packages=external \
		--outdir=build/browser --log-level=warning
	node --test build/browser/*.test.js
	$(PYTEST) -m "not long"

test-long: sanitized
	@for part in deb dist arm64; do scripts/install $$part; done
	$(PYTEST) -m long
	GPUSIGHT_BINARY=build/sanitized/gpusight $(PYTEST) -m "not long"

lint: sanitized
	@scripts/install lint
	scripts/lint

format:
	@scripts/install lint
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format -i

deb dist: build
	@scripts/install $@
	scripts/package $@

references: build
	scripts/references

# make bench [ONLY=agent]
bench: build
	@scripts/install test
	/usr/bin/python3 bench $(ONLY)

hardware-bundle: build
	@scripts/install bundle
	tests/hardware/bundle build/hardware

# A machine that was given the bundle needs nothing else.
hardware-check:
	@if test -e build/build.ninja || ! test -e build/hardware/check; then $(MAKE) hardware-bundle; fi
	build/hardware/check

clean:
	rm -rf build node_modules
