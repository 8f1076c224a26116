# The protos that mirror Google's. Their Go stays under internal/, because a
# program that links it beside Google's own packages panics as it starts.
version: v2
inputs:
  - directory: .
    paths: [api/proto/google]
plugins:
  - local: protoc-gen-go
    out: .
    opt: [module=github.com/skillreg/skillreg]
  - local: protoc-gen-go-grpc
    out: .
    opt: [module=github.com/skillreg/skillreg]
  - local: protoc-gen-grpc-gateway
    out: .
    opt:
      - module=github.com/skillreg/skillreg
      # The handlers work out an absent mask themselves, as they must over gRPC.
      - allow_patch_feature=false
