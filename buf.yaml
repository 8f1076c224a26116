version: v2
modules:
  - path: api/proto
  # Google's own protos, which make unpacks and nobody commits.
  - path: .tools/googleapis
    lint:
      ignore: [.tools/googleapis]
    breaking:
      ignore: [.tools/googleapis]
lint:
  use: [STANDARD]
  except:
    # Methods return resources, and the service's name is fixed.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
    - SERVICE_SUFFIX
  ignore_only:
    # Google chose these names.
    ENUM_VALUE_PREFIX: [api/proto/google]
breaking:
  use: [FILE]
