#!/usr/bin/env bash
# Regenerates Go and OpenAPI from api/proto. Needs buf and the plugins on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

protos=.tools/googleapis
if [ ! -f $protos/google/longrunning/operations.proto ]; then
  wheel=$(mktemp -d)
  trap 'rm -rf "$wheel"' EXIT
  uv pip install --quiet --no-deps --target "$wheel" googleapis-common-protos==1.76.0
  mkdir -p $protos/google/{api,rpc,longrunning}
  cp "$wheel"/google/api/{annotations,client,field_behavior,http,httpbody,launch_stage,resource}.proto $protos/google/api
  cp "$wheel"/google/rpc/status.proto $protos/google/rpc
  cp "$wheel"/google/longrunning/operations_proto.proto $protos/google/longrunning/operations.proto
fi

buf format --write api/proto
buf generate
buf generate --template buf.gen.google.yaml
