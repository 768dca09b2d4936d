// Package importer turns what people already have into skills: SKILL.md folders,
// MCP tools, OpenAPI operations and Python functions.
package importer

import "github.com/skillbus/skillbus/skills"

// Item is what a source gives for one skill.
type Item struct {
	// Name is the source's own, and Source says where it stands, such as a file and line.
	Name, Source string
	// Manifest has no ID: that is made from Name and the namespace.
	Manifest skills.Manifest
	// Files are copied beside the manifest.
	Files []File
	// Repairs say what had to be changed for the skill to load.
	Repairs []string
	// Skip, if set, is why there is no skill.
	Skip error
}

// File is one that a skill needs.
type File struct {
	// Path is from the skill's folder, with slashes.
	Path       string
	Data       []byte
	Executable bool
}
