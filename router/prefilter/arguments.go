package prefilter

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/router/prefilter/lang"
	"github.com/skillbus/skillbus/skills"
)

// values lists the words for a skill's enumerated arguments.
func values(s *skills.Skill) string {
	var words []string
	for _, p := range s.Input.Params() {
		if p.Items != nil {
			p = *p.Items
		}
		for _, value := range p.Enum {
			words = append(words, string(value))
		}
		for _, aliases := range p.Aliases {
			words = append(words, aliases...)
		}
	}
	return strings.Join(words, " ")
}

// prose is the parts of a schema that are written for people.
type prose struct {
	Title, Description string
	Enum               []json.RawMessage
	Properties         map[string]prose
	Items              *prose
}

// argumentText joins the names and descriptions of a skill's arguments, at any depth.
func argumentText(s *skills.Skill) string {
	var text strings.Builder
	for _, param := range s.Input.Params() {
		p := prose{Title: param.Title, Description: param.Description}
		// A keyword of another shape, such as a boolean schema, is only skipped.
		_ = json.Unmarshal(param.Schema, &p)
		p.write(&text, param.Name)
	}
	return text.String()
}

// examples matches quoted sample values. That a request has one of them says
// nothing for this skill over another whose samples happen to differ.
var examples = regexp.MustCompile(`(?i)(?:e\.g\.|such as|for example|例如)[,:，：]? ?(?:(?:'[^']*'|"[^"]*")(?:,? (?:or |and )?|,)?)+`)

func (p prose) write(text *strings.Builder, name string) {
	text.WriteString(lang.Words(name) + " " + p.Title + " " + examples.ReplaceAllString(p.Description, " ") + " ")
	for _, value := range p.Enum {
		text.Write(value)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Properties)) {
		p.Properties[name].write(text, name)
	}
	if p.Items != nil {
		p.Items.write(text, "")
	}
}
