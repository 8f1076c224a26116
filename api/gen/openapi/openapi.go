// Package openapi holds the OpenAPI description of the registry's REST routes.
package openapi

import _ "embed"

// Document is the description, as OpenAPI 2.0 JSON.
//
//go:embed skillreg.swagger.json
var Document string
