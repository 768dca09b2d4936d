package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/skills"
)

// assumeSecurity has a document that defines schemes and uses none use the first.
func assumeSecurity(doc *node, notes *repairs) {
	schemes := doc.get("components", "securitySchemes")
	if schemes.isEmpty() || doc.get("security") != nil {
		return
	}
	for _, written := range doc.get("paths").all() {
		pathItem, _ := written.resolved() // one that does not resolve is reported with its path
		for _, spec := range pathItem.all() {
			if spec.get("security") != nil {
				return
			}
		}
	}
	for name := range schemes.all() {
		doc.set("security", newList(newObject().set(name, newList())))
		notes.add("The document does not say which operations need credentials, so all send those of %s.", name)
		return
	}
}

// addSecurity meets the first of the operation's requirements that it can, with
// secrets from the environment. Where credentials are optional, it sends none.
func (op *operation) addSecurity() {
	choices := cmp.Or(op.spec.get("security"), op.doc.get("security")).list()
	if len(choices) == 0 || slices.ContainsFunc(choices, (*node).isEmpty) {
		return
	}
	for _, choice := range choices {
		var steps []func()
		for name := range choice.all() {
			scheme, _ := op.doc.get("components", "securitySchemes", name).resolved() // one that does not resolve is of no known type
			steps = append(steps, op.authenticator(scheme))
		}
		if !slices.ContainsFunc(steps, func(step func()) bool { return step == nil }) {
			for _, step := range steps {
				step()
			}
			return
		}
	}
	op.log.add("its security scheme is undefined or not supported, so it sends no credentials")
}

// authenticator returns what adds a scheme's credentials to the call, or nil.
func (op *operation) authenticator(scheme *node) func() {
	kind, name := strings.ToLower(scheme.get("type").text()), scheme.get("name").text()
	if kind == "http" {
		kind = strings.ToLower(scheme.get("scheme").text())
	}
	switch kind {
	case "apikey":
		return func() { op.place(scheme.get("in").text(), name, op.variable(name)) }
	case "bearer", "oauth2", "openidconnect":
		return func() { op.setHeader("Authorization", "Bearer "+op.variable("token")) }
	case "basic":
		return func() {
			op.call.BasicAuth = &skills.BasicAuth{User: op.variable("user"), Password: op.variable("password")}
		}
	}
	return nil
}
