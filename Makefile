# Needs Go, a C compiler, make and git. Everything else is installed on first use.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.PHONY: help build dist test test-quick test-race test-adk generate generate-api tidy lint lint-go lint-proto lint-python lint-deploy lint-adk verify verify-adk baseline

include scripts/tools.mk

# Tracked files, and new ones that are not ignored.
FILES := git ls-files --cached --others --exclude-standard

# What the programs in dist/ say to --version: the commit's tag, or else its hash.
VERSION = $(shell git describe --tags --always --dirty)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' Makefile

build: ## Build registryd and skillctl into bin/
	go build -trimpath -o bin/ ./cmd/...

# goreleaser starts by emptying dist/, so Python's archives wait elsewhere while it sums them.
dist: .tools/bin/goreleaser .tools/venv ## Build the programs' archives, the Python package and their checksums into dist/
	SOURCE_DATE_EPOCH=$$(git log -1 --format=%ct) .tools/bin/uv build python --quiet --system-certs --python .tools/venv \
		--build-constraints python/tests/requirements.txt --clear --out-dir .tools/python-dist
	VERSION="$(VERSION)" .tools/bin/goreleaser release --snapshot --clean --parallelism 1
	mv .tools/python-dist/skillreg-* dist/

# Many tests mostly wait, so a few more run at once than there are cores. The time
# allows for a first run, which downloads programs and models.
TEST_JOBS = $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 2)))
GO_TEST = go test -timeout 45m -p $(TEST_JOBS) -parallel $(TEST_JOBS)

# The folders that test-quick leaves out: e2e, and the two that hold Python.
SLOW_FOLDERS := e2e python examples
QUICK_PACKAGES = $(shell go list -e ./... | grep -vF $(SLOW_FOLDERS:%=-e skillreg/skillreg/%))

# The slowest package is named first, so that it does not end up running alone. The
# coding agents come last, by themselves: on a crowded machine, Claude Code sends its
# first request before its MCP server has started.
test: ## Run the tests of the root module and of Python
	status=0; \
		$(GO_TEST) ./e2e/reliability $$(go list -e ./... | grep -v '/e2e/codingagents$$') || status=1; \
		$(GO_TEST) ./e2e/codingagents && exit $$status

# Go links a test's binary anew for each run unless it has somewhere to keep it.
test-quick: ## The same without e2e/ and Python, and never from Go's cache of results
	@$(GO_TEST) -count=1 -ldflags='-s -w' -o .tools/tests/ $(QUICK_PACKAGES)

test-race: ## Run all the tests under the race detector
	go test -race -timeout 90m ./...

generate: generate-api ## Regenerate code from the protos, the reference pages and Python's texts
	go test ./cmd/registryd ./internal/daemon ./internal/testing/manual ./internal/cli ./internal/api/accesstest ./internal/skill/modeltext -run '^TestGenerated$$' -update

# This part works while the code does not compile, as when an RPC has no handler yet.
generate-api: .tools/bin/buf $(PLUGINS) .tools/googleapis .tools/onnx.binpb ## Regenerate only the code from the protos
	.tools/bin/buf format --write api/proto
	.tools/bin/buf generate
	.tools/bin/buf generate --template buf.gen.google.yaml
	.tools/bin/buf generate --template buf.gen.onnx.yaml

tidy: ## Tidy both modules, after a change to what either imports
	go mod tidy
	go -C client/adk mod tidy

lint: lint-go lint-proto lint-python lint-deploy ## Run every linter on all but the ADK adapter

lint-go: .tools/bin/golangci-lint
	go vet ./...
	.tools/bin/golangci-lint run

lint-proto: .tools/bin/buf .tools/googleapis
	.tools/bin/buf lint

lint-python: .tools/bin/ruff
	.tools/bin/ruff check
	.tools/bin/ruff format --check
	go test ./python -run '^TestTypes$$' # mypy, beside the libraries that the source imports

lint-deploy: .tools/bin/docker-compose .tools/bin/goreleaser .tools/bin/kustomize .tools/bin/shellcheck
	POSTGRES_PASSWORD=x .tools/bin/docker-compose --file deploy/docker-compose.yml config --quiet
	.tools/bin/kustomize build deploy/kubernetes >/dev/null
	.tools/bin/goreleaser check --quiet
	$(FILES) -z '*.sh' .ci/run 'bench/*/run' | xargs -0 .tools/bin/shellcheck

verify: .tools/bin/buf .tools/googleapis ## Check go.mod, the code for other systems, generated code and API compatibility
	go mod tidy -diff
	go run ./scripts/crosscheck .goreleaser.yaml
	@state() { $(FILES) -z api docs/reference internal/api internal/search/embed/onnxpb python/src | xargs -0 cksum; }; \
		before=$$(state); $(MAKE) --no-print-directory generate; \
		diff <(echo "$$before") <(state) || { echo "Generated code was out of date; commit the files above."; exit 1; }
	.tools/bin/buf build --path api/proto/skillreg --path api/proto/google/cloud --output .tools/api.binpb
	.tools/bin/buf breaking .tools/api.binpb --against api/released.binpb.gz --exclude-imports

# The adapter is a module of its own. No target but these and tidy needs ADK for Go.
test-adk: ## Run the tests of the ADK adapter and its example
	go -C client/adk test -timeout 45m ./...

lint-adk: .tools/bin/golangci-lint ## Vet and lint the ADK adapter
	go -C client/adk vet ./...
	cd client/adk && "$(BIN)/golangci-lint" run

verify-adk: ## Check that the ADK adapter's go.mod is tidy
	go -C client/adk mod tidy -diff

baseline: .tools/bin/buf .tools/googleapis ## At a release, record the API that verify holds later changes to
	.tools/bin/buf build --path api/proto/skillreg --path api/proto/google/cloud --exclude-source-info --output api/released.binpb.gz
