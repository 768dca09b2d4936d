package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/httpx"
)

// upgradeSwagger rewrites the parts of a Swagger 2 document that differ in OpenAPI 3.
// Its definitions stay where its references point.
func upgradeSwagger(doc *node) {
	address := doc.get("basePath").text()
	if host := doc.get("host").text(); host != "" {
		scheme := "https"
		if schemes := doc.get("schemes").texts(); slices.Contains(schemes, "http") && !slices.Contains(schemes, scheme) {
			scheme = "http"
		}
		address = scheme + "://" + host + address
	}
	doc.set("servers", newList(newObject().set("url", newScalar(address))))
	doc.set("components", newObject().set("securitySchemes", doc.get("securityDefinitions")))
	for _, written := range doc.get("paths").all() {
		pathItem, _ := written.resolved() // one that does not resolve is reported with its path
		for method, spec := range pathItem.all() {
			if all, err := parameters(pathItem, spec); err == nil && slices.Contains(methods, strings.ToLower(method)) && spec.is("object") {
				upgradeOperation(spec, all, cmp.Or(spec.get("consumes"), doc.get("consumes")).texts())
			}
		}
	}
}

func upgradeOperation(spec *node, all []*node, consumes []string) {
	upgraded, form := newList(), typed("object").set("properties", newObject())
	setBody := func(body, schema *node, media ...string) {
		content := newObject()
		for _, name := range media {
			content.set(name, newObject().set("schema", schema))
		}
		spec.set("requestBody", body.with(nil).set("content", content))
	}
	for _, p := range all {
		// A parameter holds its schema's keywords among its own.
		schema := p.with(nil).set("required", nil)
		switch name := p.get("name").text(); p.get("in").text() {
		case "body":
			if len(consumes) == 0 {
				consumes = []string{"application/json"}
			}
			setBody(p, p.get("schema"), consumes...)
		case "formData":
			if form.get("properties").set(name, schema); p.get("required").isTrue() {
				form.require(name)
			}
			if isBinary(schema) || slices.Contains(consumes, httpx.Multipart) && !slices.Contains(consumes, httpx.Form) {
				consumes = []string{httpx.Multipart}
				setBody(nil, form, httpx.Multipart)
			} else {
				setBody(nil, form, httpx.Form)
			}
		default:
			format := p.get("collectionFormat").text()
			style := map[string]string{"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}[format]
			upgraded.items = append(upgraded.items,
				p.with(nil).set("schema", schema).set("style", newScalar(style)).set("explode", newScalar(format == "multi")))
		}
	}
	spec.set("parameters", upgraded)
}
