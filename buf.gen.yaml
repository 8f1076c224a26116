version: v2
inputs:
  - directory: .
    paths: [api/proto/skillreg]
plugins:
  - local: protoc-gen-go
    out: api/gen
    opt: [paths=source_relative]
  - local: protoc-gen-go-grpc
    out: api/gen
    opt: [paths=source_relative]
  # The gateway is the daemon's business, so clients do not link it.
  - local: protoc-gen-grpc-gateway
    out: internal/api/native/gateway
    opt: [standalone=true, module=github.com/skillreg/skillreg/api/gen/skillreg/v1]
  - local: protoc-gen-openapiv2
    out: api/gen/openapi
    strategy: all
    opt:
      - allow_merge=true
      - merge_file_name=skillreg
      - disable_default_errors=true
      - simple_operation_ids=true
      - openapi_naming_strategy=simple
      - openapi_configuration=api/openapi.yaml
