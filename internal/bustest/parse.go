package bustest

import (
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// Parse makes a skill of a manifest in JSON.
func Parse(manifest string) *skills.Skill {
	var m skills.Manifest
	Must(0, jsonx.Strict([]byte(manifest), &m))
	return Must(skills.New(m, skills.Origin{Source: "a test"}))
}
