package importer

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/httpx"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/placeholder"
)

// addArgument adds an argument, under another name if its own is taken or
// cannot stand in braces, and returns its mark.
func (op *operation) addArgument(name, place string, schema *node, required bool) string {
	properties := op.input.get("properties")
	argument := name
	if _, fits := placeholder.Whole("{" + name + "}"); !fits {
		argument = identifier(name)
	}
	if properties.get(argument) != nil {
		argument = unique(place+"_"+argument, func(name string) bool { return properties.get(name) != nil })
	}
	if argument != name {
		op.log.add("the %s parameter %s is the argument %s", place, name, argument)
	}
	if properties.set(argument, schema); required {
		op.input.require(argument)
	}
	return "{" + argument + "}"
}

// place sends a text as a parameter.
func (op *operation) place(in, name, text string) {
	switch strings.ToLower(in) {
	case "query":
		op.call.Query[name] = text
	case "cookie":
		op.setHeader("Cookie", strings.TrimPrefix(op.call.Headers["Cookie"]+"; "+name+"="+text, "; "))
	default:
		op.setHeader(name, text)
	}
}

// parameters lists the path's and the operation's, which replace them.
func parameters(pathItem, spec *node) ([]*node, error) {
	var all []*node
	for _, written := range slices.Concat(pathItem.get("parameters").list(), spec.get("parameters").list()) {
		p, err := written.resolved()
		if err != nil {
			return nil, err
		}
		all = append(slices.DeleteFunc(all, func(other *node) bool {
			return other.get("name").text() == p.get("name").text() && other.get("in").text() == p.get("in").text()
		}), p)
	}
	return all, nil
}

func (op *operation) addParameters() error {
	all, err := parameters(op.pathItem, op.spec)
	if err != nil {
		return err
	}
	marks := map[string]string{}
	op.path = pathParameter.ReplaceAllStringFunc(strings.ReplaceAll(op.path, "${", "%24{"), func(written string) string {
		name := strings.Trim(written, "{}")
		if marks[name] == "" {
			marks[name] = op.addPathParameter(name, all)
		}
		return marks[name]
	})
	for _, p := range all {
		if in := strings.ToLower(p.get("in").text()); in == "query" || in == "header" || in == "cookie" {
			op.addParameter(p, in)
		}
	}
	return nil
}

func (op *operation) addPathParameter(name string, all []*node) string {
	i := slices.IndexFunc(all, func(p *node) bool {
		return p.get("name").text() == name && strings.EqualFold(p.get("in").text(), "path")
	})
	if i < 0 {
		op.log.add("the path parameter %s is not described, so it is any text", name)
		return op.addArgument(name, "path", typed("string"), true)
	}
	prefix := map[string]string{"label": ".", "matrix": ";" + name + "="}[all[i].get("style").text()]
	return prefix + op.addArgument(name, "path", parameterSchema(all[i]), true)
}

var (
	// ownHeader matches the headers that the executor writes.
	ownHeader = regexp.MustCompile(`(?i)^(accept|content-type|content-length|idempotency-key)$`)
	keyName   = regexp.MustCompile(`(?i)^(authorization|(x-)?(api[_-]?key|(access|auth|api)[_-]?token))$`)
)

func (op *operation) addParameter(p *node, in string) {
	name, required, schema := p.get("name").text(), p.get("required").isTrue(), parameterSchema(p)
	flat, style := flatten(schema, &op.log), p.get("style").text()
	exploded := p.get("explode").text() != "false"
	switch {
	case name == "", in == "header" && (ownHeader.MatchString(name) || op.call.Headers[http.CanonicalHeaderKey(name)] != ""):
	case in == "query" && op.call.Query[name] != "", in == "header" && strings.EqualFold(name, "Authorization") && op.call.BasicAuth != nil:
	case keyName.MatchString(name) && required:
		op.place(in, name, op.variable(name)) // an argument would stand in the trace
	case keyName.MatchString(name), in == "cookie" && !required:
		op.log.add("the optional %s parameter %s is left out", in, name)
	case in == "cookie":
		op.place(in, name, op.addArgument(name, in, schema.with(nil).set("pattern", cmp.Or(flat.get("pattern"), newScalar(`^[^;]*$`))), true))
	case in == "query" && exploded && cmp.Or(style, "form") == "form" && !flat.get("properties").isEmpty():
		for key, property := range flat.get("properties").all() {
			op.place(in, key, op.addArgument(key, in, property, required && slices.Contains(flat.get("required").texts(), key)))
		}
	default:
		op.place(in, name, op.addArgument(name, in, schema, required))
		separator := map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}[style]
		if in == "query" && (!exploded || separator != "" && p.get("explode") == nil) && flat.get("items") != nil {
			op.call.Separators[name] = cmp.Or(separator, ",")
		}
	}
}

// parameterSchema is a parameter's schema with its description. One that has a
// media type instead is the text of that type.
func parameterSchema(p *node) *node {
	schema := cmp.Or(p.get("schema"), typed("string")).with(nil)
	description := plainText(p.get("description").text())
	for media := range p.get("content").all() {
		description = strings.TrimSpace(description + " (as " + media + ")")
	}
	if description != "" {
		schema.set("description", newScalar(description))
	}
	return schema.set("example", cmp.Or(p.get("example"), schema.get("example")))
}

// mediaRank orders the types of body from the best, and is 0 for one that is not text.
func mediaRank(media string) int {
	switch {
	case media == "application/json", media == "*/*", media == "application/*", media == "application/*+json":
		return 5
	case httpx.IsJSON(media):
		return 4
	case media == httpx.Form:
		return 3
	case media == httpx.Multipart:
		return 2
	case strings.HasPrefix(media, "text/"), strings.HasSuffix(media, "xml"), strings.HasSuffix(media, "yaml"),
		strings.HasSuffix(media, "ndjson"), strings.HasSuffix(media, "graphql"):
		return 1
	}
	return 0
}

func (op *operation) addBody() error {
	body, err := op.spec.get("requestBody").resolved()
	content := body.get("content")
	if err != nil || len(content.with(nil).keys) == 0 {
		return err
	}
	best := slices.MaxFunc(content.keys, func(a, b string) int { return mediaRank(httpx.MediaType(a)) - mediaRank(httpx.MediaType(b)) })
	media, schema := httpx.MediaType(best), cmp.Or(content.get(best, "schema"), newObject())
	switch mediaRank(media) {
	case 0:
		return fmt.Errorf("%w (%.60s)", errUpload, media)
	case 1:
		schema = typed("string").set("description", newScalar("The request's body, as "+media+"."))
	}
	if mediaRank(media) < 5 {
		op.setHeader("Content-Type", best)
	}
	flat := flatten(schema, &op.log)
	// The executor puts the arguments that nothing names in the body only for these methods.
	spreads := slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, op.call.Method)
	open := flat.get("additionalProperties")
	if !spreads || flat.get("properties").isEmpty() || cmp.Or(flat.get("oneOf"), flat.get("anyOf")) != nil || open.is("object") || open.isTrue() {
		described := newObject().set("description", body.get("description"))
		op.call.Body = jsonx.Must(op.addArgument("body", "request", described.with(schema), spreads || body.get("required").isTrue()))
		return nil
	}
	return op.spread(flat, media)
}

// spread makes an argument of each property of the body.
func (op *operation) spread(body *node, media string) error {
	properties, required := op.input.get("properties"), body.get("required").texts()
	files := 0
	for name, property := range body.get("properties").all() {
		flat, needed := flatten(property, &op.log), slices.Contains(required, name)
		switch isFile := media == httpx.Multipart && (isBinary(flat) || isBinary(flatten(flat.get("items"), &op.log))); {
		case flat.get("readOnly").isTrue():
		case isFile && needed:
			return errUpload
		case isFile:
			files++
			op.log.add("the optional file %s is left out", name)
		case needed:
			properties.set(name, property)
			op.input.require(name)
		case flat.get("default") != nil:
			// The bus would fill it in, and so an update would reset the field.
			properties.set(name, flat.set("default", nil))
		default:
			properties.set(name, property)
		}
	}
	if files > 0 && properties.isEmpty() {
		return errUpload
	}
	for _, name := range required {
		if body.get("properties", name) == nil {
			properties.set(name, newObject())
			op.input.require(name)
		}
	}
	return nil
}

func isBinary(schema *node) bool {
	return schema.get("format").text() == "binary" || schema.get("type").text() == "file" ||
		schema.get("contentMediaType") != nil && schema.get("contentEncoding") == nil
}
