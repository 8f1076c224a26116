# Pinned development tools. Each is installed into .tools/bin when a target
# first needs it, and again when this file changes.

BIN := $(CURDIR)/.tools/bin
export PATH := $(BIN):$(PATH)

# golangci-lint caches findings under absolute paths. With one cache for all
# checkouts it replays another's, and once that one is deleted it cannot read
# the "generated" and "nolint" comments that would have hidden them.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/golangci-lint-cache

# Prebuilt, from conda-forge.
version.buf := 1.66.0
version.docker-compose := 5.5.1
version.golangci-lint := 2.12.2
version.goreleaser := 2.11.2
version.kustomize := 5.8.1
version.python := 3.12
version.ruff := 0.16.9
version.shellcheck := 0.11.0
version.uv := 0.12.21
CONDA_TOOLS := $(addprefix .tools/bin/,buf docker-compose golangci-lint goreleaser kustomize ruff shellcheck uv)

# Built from source. Keep them in step with the libraries in go.mod.
module.protoc-gen-go := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
module.protoc-gen-go-grpc := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
module.protoc-gen-grpc-gateway := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-grpc-gateway@v2.34.0
module.protoc-gen-openapiv2 := github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-openapiv2@v2.34.0
PLUGINS := $(addprefix .tools/bin/protoc-gen-,go go-grpc grpc-gateway openapiv2)

# Make judges a link by its target's time, hence the touch.
$(CONDA_TOOLS): .tools/bin/%: scripts/tools.mk
	@mkdir -p $(@D)
	@bin=$$(go run ./scripts/condatool .tools $*=$(version.$*)) && ln -sf "$$bin/$*" $@ && touch $@

$(PLUGINS): .tools/bin/%: scripts/tools.mk
	GOBIN="$(BIN)" go install $(module.$*)
	@touch $@

# A Python of our own, so that the machine needs none.
.tools/venv: scripts/tools.mk .tools/bin/uv
	@bin=$$(go run ./scripts/condatool .tools python=$(version.python)) && \
		.tools/bin/uv venv --quiet --clear --no-project --python "$$bin/python" $@

# Google's own protos, which ours import and nobody commits.
.tools/googleapis: .tools/venv
	rm -rf $@ $@.wheel
	.tools/bin/uv pip install --quiet --system-certs --python .tools/venv --no-deps --target $@.wheel googleapis-common-protos==1.76.0
	cd $@.wheel/google && mkdir -p protos/google/{api,rpc,longrunning} && \
		cp api/{annotations,client,field_behavior,http,httpbody,launch_stage,resource}.proto protos/google/api && \
		cp rpc/status.proto protos/google/rpc && \
		cp longrunning/operations_proto.proto protos/google/longrunning/operations.proto
	mv $@.wheel/google/protos $@
	rm -rf $@.wheel

# ONNX's schema, which nobody commits either. It is compiled without its
# comments, which would be most of the generated Go.
.tools/onnx.binpb: .tools/venv .tools/bin/buf
	rm -rf .tools/onnx.wheel
	.tools/bin/uv pip install --quiet --system-certs --python .tools/venv --no-deps --target .tools/onnx.wheel onnx==1.23.2
	.tools/bin/buf build --config '{"version": "v2", "modules": [{"path": ".tools/onnx.wheel"}]}' \
		--path .tools/onnx.wheel/onnx/onnx.proto --exclude-source-info --output $@
	rm -rf .tools/onnx.wheel
