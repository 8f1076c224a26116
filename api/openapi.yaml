# What the OpenAPI document says beyond the protos.
openapiOptions:
  file:
    - file: skillreg/v1/access.proto
      option:
        info:
          title: skillreg
          version: v1
          description: >-
            A registry of agent skills. A failure has the body
            {"error": {"code", "message", "status", "details"}}.
          license:
            name: Apache-2.0
        securityDefinitions:
          security:
            bearer:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: The word Bearer, a space and a token.
        security:
          - securityRequirement:
              bearer: {}
  method:
    - method: skillreg.v1.SkillRegistry.LoadSkillResource
      option:
        produces: [application/octet-stream]
        responses:
          "200":
            description: The file's bytes.
            schema:
              jsonSchema: {type: [STRING], format: binary}
    - method: skillreg.v1.SkillRegistry.DownloadSkill
      option:
        produces: [application/zip]
        responses:
          "200":
            description: A zip with SKILL.md at its root.
            schema:
              jsonSchema: {type: [STRING], format: binary}
