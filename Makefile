# Needs Go, a C compiler, make and git. Everything else is installed on first use.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.PHONY: help build test test-race generate lint lint-go lint-proto lint-python lint-deploy verify baseline

include scripts/tools.mk

# Tracked files, and new ones that are not ignored.
FILES := git ls-files --cached --others --exclude-standard

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' Makefile

build: ## Build registryd and skillctl into bin/
	go build -trimpath -o bin/ ./cmd/...

# The time allows for a first run, which downloads programs and models.
test: ## Run every test
	go test -timeout 45m ./...

test-race: ## Run every test under the race detector
	go test -race -timeout 90m ./...

generate: .tools/bin/buf $(PLUGINS) .tools/googleapis ## Regenerate Go and OpenAPI from api/proto
	.tools/bin/buf format --write api/proto
	.tools/bin/buf generate
	.tools/bin/buf generate --template buf.gen.google.yaml

lint: lint-go lint-proto lint-python lint-deploy ## Run every linter

lint-go: .tools/bin/golangci-lint
	go vet ./...
	.tools/bin/golangci-lint run

lint-proto: .tools/bin/buf .tools/googleapis
	.tools/bin/buf lint

lint-python: .tools/bin/ruff
	.tools/bin/ruff check
	.tools/bin/ruff format --check
	go test ./python -run '^TestTypes$$' # mypy, beside the libraries that the source imports

lint-deploy: .tools/bin/docker-compose .tools/bin/kustomize .tools/bin/shellcheck
	POSTGRES_PASSWORD=x .tools/bin/docker-compose --file deploy/docker-compose.yml config --quiet
	.tools/bin/kustomize build deploy/kubernetes >/dev/null
	$(FILES) -z '*.sh' .ci/run 'bench/*/run' | xargs -0 .tools/bin/shellcheck

verify: .tools/bin/buf .tools/googleapis ## Check that go.mod and generated code are current, and the API compatible
	go mod tidy -diff
	@state() { $(FILES) -z api internal/api | xargs -0 cksum; }; \
		before=$$(state); $(MAKE) --no-print-directory generate; \
		diff <(echo "$$before") <(state) || { echo "Generated code was out of date; commit the files above."; exit 1; }
	.tools/bin/buf build --path api/proto/skillreg --path api/proto/google/cloud --output .tools/api.binpb
	.tools/bin/buf breaking .tools/api.binpb --against api/released.binpb.gz --exclude-imports

baseline: .tools/bin/buf .tools/googleapis ## At a release, record the API that verify holds later changes to
	.tools/bin/buf build --path api/proto/skillreg --path api/proto/google/cloud --exclude-source-info --output api/released.binpb.gz
