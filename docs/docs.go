// Package docs holds the part of the manual that the gateway serves.
package docs

import "embed"

// API is the OpenAPI document, and the schemas that it refers to.
//
//go:embed openapi.yaml schemas/*.json
var API embed.FS
