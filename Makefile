.DEFAULT_GOAL := help
BIN := node_modules/.bin
ENV ?= embedded
ARGS ?=

.PHONY: help build lint format test test-e2e mutants bench checks docs clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-22s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

build: dist/.built ## Bundle the executables and the library into dist/

# Directories are listed too, so that a removed file counts as a change.
dist/.built: node_modules/.package-lock.json $(shell find src hack fixtures/middleware)
	$(BIN)/tsx hack/build.ts
	@touch $@

lint: build ## Run the linter, the type checker and the import rules; look for dead code and stale docs
	$(BIN)/biome check --error-on-warnings .
	$(BIN)/tsc
	$(BIN)/depcruise src suites hack test
	$(BIN)/knip
	$(BIN)/tsx hack/docs.ts --check

format: node_modules/.package-lock.json ## Format the code and apply safe lint fixes
	$(BIN)/biome check --write .

test: build ## Run the project's own tests
	$(BIN)/vitest run --project unit $(ARGS)

test-e2e: build ## Run the scenarios (ENV=embedded|kind|existing, ARGS="--suite secrets")
	@node bin/func-conformance.js run --env $(ENV) $(ARGS)

mutants: build ## Check that the scenarios catch every planted defect (ARGS="--mutant NAME")
	@node bin/func-conformance.js mutants $(ARGS)

bench: build ## Measure speed and memory against their targets (ARGS="catalogue watch"; hack/bench/README.md lists the parts)
	@$(BIN)/tsx hack/bench/main.ts $(ARGS)

checks: build ## Rewrite fixtures/checks.json from the last run (ARGS="--report DIR")
	$(BIN)/tsx hack/checks.ts $(ARGS)

docs: build ## Rewrite the generated docs, fixtures/baselines/ and schemas/
	$(BIN)/tsx hack/docs.ts
	$(BIN)/tsx hack/schemas.ts

clean: ## Remove dist/ and results/
	rm -rf dist results

-include hack/*.mk
