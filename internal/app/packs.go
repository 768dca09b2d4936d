package app

import (
	"slices"

	"github.com/skillbus/skillbus/examples/office"
	"github.com/skillbus/skillbus/skills"
)

// Examples names the bundled examples in place of a pack's path.
const Examples = "builtin:office"

// LoadPacks is skills.Load for paths that may name the bundled examples. Those
// come first, and have no executor and no folder, since their handlers are Go's.
func LoadPacks(paths []string) ([]*skills.Skill, []error) {
	loaded, problems := skills.Load(onDisk(paths)...)
	if !slices.Contains(paths, Examples) {
		return loaded, problems
	}
	examples, err := office.Skills()
	if err != nil {
		problems = append(problems, err)
	}
	return append(examples, loaded...), problems
}

func onDisk(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == Examples })
}
