package skills

import (
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// With references, a small schema can take the validator exponential time and
// memory, and the validator cannot be stopped. So its steps are counted first.

var errTooCostly = errors.New("it would take too long to check: the schema's references fork too often")

// affordable reports whether validating doc, which has size bytes as JSON, takes
// steps in proportion to that. It assumes that every branch is tried.
func affordable(schema *jsonschema.Schema, doc any, size int) bool {
	steps := allowance(200_000 + 10*size)
	steps.spend(schema, doc, nil)
	return steps > 0
}

type allowance int

// spend takes a step for each schema that applies to value or a part of it. open
// are those that are being applied to this same value.
func (a *allowance) spend(s *jsonschema.Schema, value any, open []*jsonschema.Schema) {
	if s == nil || *a <= 0 {
		return
	}
	// The validator, too, looks through the open ones for a cycle, and stops at the wrong type.
	if *a -= allowance(1 + len(open)/64); slices.Contains(open, s) || refusesKind(s, value) {
		return
	}
	open = append(open, s)
	for _, group := range [][]*jsonschema.Schema{{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
		for _, branch := range group {
			a.spend(branch, value, open)
		}
	}
	if s.DynamicRef != nil {
		a.spend(s.DynamicRef.Ref, value, open)
	}
	switch value := value.(type) {
	case map[string]any:
		a.spendOnObject(s, value, open)
	case []any:
		a.spendOnList(s, value)
	}
}

func (a *allowance) spendOnObject(s *jsonschema.Schema, object map[string]any, open []*jsonschema.Schema) {
	for name, member := range object {
		own := s.Properties[name]
		a.spend(own, member, nil)
		for pattern, matched := range s.PatternProperties {
			if pattern.MatchString(name) {
				own = matched
				a.spend(matched, member, nil)
			}
		}
		if own == nil {
			a.spend(asSchema(s.AdditionalProperties), member, nil)
			a.spend(s.UnevaluatedProperties, member, nil)
		}
		a.spend(s.PropertyNames, name, nil)
		a.spend(s.DependentSchemas[name], object, open)
		a.spend(asSchema(s.Dependencies[name]), object, open)
	}
}

func (a *allowance) spendOnList(s *jsonschema.Schema, list []any) {
	tuple, _ := s.Items.([]*jsonschema.Schema)
	for i, item := range list {
		for _, byPlace := range [][]*jsonschema.Schema{tuple, s.PrefixItems} {
			if i < len(byPlace) {
				a.spend(byPlace[i], item, nil)
			}
		}
		for _, each := range []*jsonschema.Schema{asSchema(s.Items), s.Items2020, asSchema(s.AdditionalItems), s.Contains, s.UnevaluatedItems} {
			a.spend(each, item, nil)
		}
	}
}

// refusesKind reports whether value is an object or a list, and s wants another type.
func refusesKind(s *jsonschema.Schema, value any) bool {
	if s.Types == nil || s.Types.IsEmpty() {
		return false
	}
	switch value.(type) {
	case map[string]any:
		return !slices.Contains(s.Types.ToStrings(), "object")
	case []any:
		return !slices.Contains(s.Types.ToStrings(), "array")
	}
	return false
}

// asSchema reads a keyword that may also be a boolean or a list.
func asSchema(keyword any) *jsonschema.Schema {
	s, _ := keyword.(*jsonschema.Schema)
	return s
}
