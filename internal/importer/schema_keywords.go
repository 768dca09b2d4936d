package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// shape is what a keyword's value must be: a kind of JSON, or one of these.
const (
	anyValue   = "any"
	oneSchema  = "schema"
	schemaList = "schemas"
	schemaMap  = "named schemas"
	wholeCount = "count"
)

// shapes holds the keywords that are carried over as they are. Any that neither
// it nor keywords names is a remark that skills have no use for.
var shapes = map[string]string{
	"title": "string", "description": "string", "format": "string", "default": anyValue, "const": anyValue,
	"enum": "array", "examples": "array", "deprecated": "boolean", "uniqueItems": "boolean",
	"minimum": "number", "maximum": "number", "exclusiveMinimum": "number", "exclusiveMaximum": "number", "multipleOf": "number",
	"minLength": wholeCount, "maxLength": wholeCount, "minItems": wholeCount, "maxItems": wholeCount,
	"minProperties": wholeCount, "maxProperties": wholeCount, "minContains": wholeCount, "maxContains": wholeCount,
	"items": oneSchema, "contains": oneSchema, "additionalProperties": oneSchema, "propertyNames": oneSchema,
	"not": oneSchema, "if": oneSchema, "then": oneSchema, "else": oneSchema,
	"prefixItems": schemaList, "anyOf": schemaList, "dependentSchemas": schemaMap, "dependentRequired": "object",
	"x-aliases": "object", "x-type": anyValue,
}

// constrains reports whether a keyword is more than a remark.
func constrains(key string) bool {
	return shapes[key] != "" && !slices.Contains([]string{"title", "description", "default", "examples", "deprecated"}, key) ||
		slices.Contains([]string{"type", "pattern", "properties", "patternProperties", "required", "oneOf"}, key)
}

var wholeNumber = regexp.MustCompile(`^\d+(\.0+)?$`)

// keywords converts a schema that has no $ref or allOf of its own.
func (c *converter) keywords(schema *node) *node {
	schema = modern(schema)
	out := newObject()
	for key, value := range schema.all() {
		switch key {
		case "type":
			out.set(key, c.types(value))
		case "pattern":
			out.set(key, c.pattern(value.text()))
		case "properties", "required":
		case "patternProperties":
			out.set(key, newObject())
			for written, property := range value.all() {
				if pattern := c.pattern(written); pattern != nil {
					out.get(key).set(pattern.text(), c.convert(property))
				}
			}
		case "format":
			// A regex is for the server's own engine.
			if value.is("string") && c.use != toolOutput && value.text() != "regex" {
				out.set(key, value)
			}
		default:
			out.set(key, c.keyword(key, value))
		}
	}
	if patterns := out.get("patternProperties"); patterns != nil && len(patterns.keys) < len(schema.get("patternProperties").keys) {
		out.set("additionalProperties", nil)
	}
	c.properties(schema, out)
	if schema.get("nullable").isTrue() || schema.get("x-nullable").isTrue() {
		return orNull(out)
	}
	return out
}

// keyword converts one keyword's value, or returns nil to leave it out.
func (c *converter) keyword(key string, value *node) *node {
	switch shape := shapes[key]; {
	case shape == "", value.is("null") && shape != anyValue, shape == schemaList && value.isEmpty(), key == "enum" && value.isEmpty():
		return nil
	case shape == oneSchema:
		before := c.loosened
		converted := c.convert(value)
		if c.loosened > before && (key == "not" || key == "if") {
			return nil // looser there would be stricter here
		}
		return converted
	case shape == schemaList:
		list := newList()
		for _, item := range value.list() {
			list.items = append(list.items, c.convert(item))
		}
		if list.isEmpty() {
			return nil
		}
		return list
	case shape == schemaMap:
		named := newObject()
		for name, item := range value.all() {
			named.set(name, c.convert(item))
		}
		return named
	case key == "multipleOf" && strings.Trim(value.text(), "0.") == "":
	case shape == anyValue, value.is(shape), shape == wholeCount && value.is("number") && wholeNumber.MatchString(value.text()):
		return value
	}
	if constrains(key) {
		c.loosen("%s is malformed, and is left out", key)
	}
	return nil
}

// modern renames the keywords of earlier drafts.
func modern(schema *node) *node {
	schema = schema.with(nil)
	if items := schema.get("items"); items.is("array") {
		schema.set("prefixItems", items).set("items", schema.get("additionalItems"))
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if flag := schema.get(exclusive); flag.is("boolean") && flag.isTrue() {
			schema.set(exclusive, schema.get(bound)).set(bound, nil)
		} else if flag.is("boolean") {
			schema.set(exclusive, nil)
		}
	}
	for name, value := range schema.get("dependencies").all() {
		key := "dependentSchemas"
		if value.is("array") {
			key = "dependentRequired"
		}
		schema.set(key, schema.get(key).with(nil).set(name, value))
	}
	if example := schema.get("example"); example != nil && schema.get("examples") == nil {
		schema.set("examples", newList(example))
	}
	// The branches of a oneOf often overlap, and a discriminator tells them apart.
	return schema.set("anyOf", cmp.Or(schema.get("anyOf"), schema.get("oneOf")))
}

func (c *converter) properties(schema, out *node) {
	required := schema.get("required").texts()
	if written := schema.get("properties"); written.is("object") {
		properties := newObject()
		for name, property := range written.all() {
			if c.use == apiRequest && isReadOnly(property) {
				required = slices.DeleteFunc(required, func(other string) bool { return other == name })
				continue
			}
			if flag := property.get("required"); flag.is("boolean") && flag.isTrue() {
				required = append(required, name) // as in draft 3
			}
			properties.set(name, c.convert(property))
		}
		out.set("properties", properties)
	}
	for _, name := range required {
		out.require(name)
	}
}

func isReadOnly(property *node) bool { return flatten(property, new(repairs)).get("readOnly").isTrue() }

var typeNames = map[string]string{
	"string": "string", "number": "number", "integer": "integer", "boolean": "boolean", "array": "array", "object": "object",
	"null": "null", "": "null", // YAML reads a bare null as no text
	"str": "string", "float": "number", "int": "integer", "bool": "boolean", "list": "array", "dict": "object",
}

func (c *converter) types(written *node) *node {
	names := written.texts()
	if written.is("string") {
		names = []string{written.text()}
	}
	types := newList()
	for _, name := range names {
		known := typeNames[strings.ToLower(name)]
		if known == "" {
			c.loosen("the type %.40q is unknown, so any value passes there", name)
			return nil
		}
		if !slices.Contains(types.texts(), known) {
			types.items = append(types.items, newScalar(known))
		}
	}
	if len(types.items) < 2 {
		return cmp.Or(types.items...)
	}
	return types
}

var unicodeEscape = regexp.MustCompile(`\\u(?:([[:xdigit:]]{4})|\{([[:xdigit:]]+)\})`)

// pattern returns a pattern that RE2 can compile, or nil.
func (c *converter) pattern(written string) *node {
	for _, pattern := range []string{written, unicodeEscape.ReplaceAllString(written, `\x{$1$2}`)} {
		if _, err := regexp.Compile(pattern); err == nil {
			return newScalar(pattern)
		}
	}
	c.loosen("the pattern %.60q is not one that RE2 reads, and is left to the server", written)
	return nil
}
