package importer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// Status is what became of one skill.
type Status string

// A repaired skill loads too, but differs from its source.
const (
	Loaded   Status = "loaded"
	Repaired Status = "repaired"
	Skipped  Status = "skipped"
)

// Outcome is one line of a report.
type Outcome struct {
	Status Status `json:"status"`
	ID     string `json:"id"`
	// Name is the source's own, and Source says where it stands.
	Name   string `json:"name"`
	Source string `json:"source"`
	// Path is the manifest's, unless the skill was skipped.
	Path    string   `json:"path,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
}

const (
	manifestFile = "skill.json"
	receiptFile  = ".imported"
	// notePrefix marks one of an item's Repairs as a remark that changed nothing.
	notePrefix = "note: "
)

// receipt is what an import wrote in a skill's folder, by which the next tells an author's edits.
type receipt struct {
	// Source is a digest of where the skill came from.
	Source string `json:"source"`
	// Files holds a SHA-256 for each path.
	Files map[string]string `json:"files"`
}

func (im *importing) write(ctx context.Context, items []Item) (*Report, error) {
	if info, err := os.Stat(im.Dir); err == nil && !info.IsDir() {
		return nil, optionErrorf("-o names a folder, and %s is a file", im.Dir)
	}
	report := &Report{Skills: []Outcome{}}
	for i, name := range assignNames(items) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		item := items[i]
		item.Manifest.ID = im.Namespace + "/" + name
		if name != slug(item.Name) {
			item.Repairs = append(item.Repairs, fmt.Sprintf("another skill is named %s", slug(item.Name)))
		}
		folder := filepath.Join(im.Dir, name)
		if name == "venv" || name == "node_modules" {
			folder += ".skill" // a pack passes over these
		}
		outcome := Outcome{Status: Loaded, ID: item.Manifest.ID, Name: item.Name, Source: item.Source}
		env, err := im.install(&item, folder)
		if err != nil {
			outcome.Status, outcome.Reasons = Skipped, []string{err.Error()}
		} else {
			outcome.Path, outcome.Reasons, report.Env = filepath.Join(folder, manifestFile), item.Repairs, append(report.Env, env...)
			if slices.ContainsFunc(item.Repairs, func(r string) bool { return !strings.HasPrefix(r, notePrefix) }) {
				outcome.Status = Repaired
			}
		}
		report.Skills = append(report.Skills, outcome)
	}
	report.Env, report.Notes = slices.Compact(slices.Sorted(slices.Values(report.Env))), im.notes
	return report, nil
}

// install puts a skill that loads in its folder, and returns the variables that it needs.
func (im *importing) install(item *Item, folder string) ([]string, error) {
	if item.Skip != nil {
		return nil, item.Skip
	}
	manifest, err := jsonx.Marshal(item.Manifest)
	var indented bytes.Buffer
	if err = cmp.Or(err, json.Indent(&indented, append(manifest, '\n'), "", "  ")); err != nil {
		return nil, err
	}
	// The manifest comes last, so that a bus that watches the folder finds its files there.
	files := append(slices.Clone(item.Files), File{Path: manifestFile, Data: indented.Bytes()})
	skill, err := tryLoading(item.Manifest.ID, files)
	if err != nil {
		return nil, err
	}
	next := receipt{Source: im.origin(item), Files: map[string]string{}}
	for _, f := range files {
		next.Files[f.Path] = hash(f.Data)
	}
	var last receipt
	if data, err := os.ReadFile(filepath.Join(folder, receiptFile)); err == nil {
		_ = json.Unmarshal(data, &last) // a damaged receipt vouches for nothing
	}
	changed, edited := compare(folder, last, next)
	switch {
	case im.Force, len(changed) == 0:
	case len(edited) > 0 && maps.Equal(last.Files, next.Files):
		if _, problems := skills.Load(folder); len(problems) > 0 {
			return nil, fmt.Errorf("your edits are kept, but do not load (%w); --force replaces them", problems[0])
		}
		item.Repairs = []string{notePrefix + "the source is unchanged, and your edits are kept"}
		return skill.Requires.Env, nil
	case len(edited) > 0:
		return nil, fmt.Errorf("%s was written or edited by hand; --force replaces it", filepath.Join(folder, edited[0]))
	case last.Source != next.Source:
		return nil, fmt.Errorf("%s holds a skill from another source; --force replaces it", folder)
	}
	if err := writeFiles(folder, append(files, File{Path: receiptFile, Data: jsonx.Must(next)})); err != nil {
		return nil, err
	}
	for path, was := range last.Files {
		if next.Files[path] == "" && filepath.IsLocal(path) && hashOf(folder, path) == was {
			err = cmp.Or(err, os.Remove(filepath.Join(folder, path)))
		}
	}
	return skill.Requires.Env, err
}

// origin is the same for two imports of one thing.
func (im *importing) origin(item *Item) string {
	switch {
	case im.Source == "":
		return jsonx.Digest(append([]string{im.server.URL}, im.server.Command...))
	case webAddress.MatchString(im.Source):
		return jsonx.Digest(im.sourceName())
	case isSkillMD(item.Source):
		return jsonx.Digest(im.absolute(item.Source))
	}
	return jsonx.Digest(im.absolute(im.Source))
}

// compare lists the files that an import would replace, and those of them that no import wrote.
func compare(folder string, last, next receipt) (changed, edited []string) {
	for _, path := range slices.Sorted(maps.Keys(next.Files)) {
		if now := hashOf(folder, path); now != "" && now != next.Files[path] {
			if changed = append(changed, path); now != last.Files[path] {
				edited = append(edited, path)
			}
		}
	}
	return changed, edited
}

// hash passes over line endings, which a checkout may change.
func hash(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))))
}

// hashOf is empty if there is no such file.
func hashOf(folder, path string) string {
	data, err := os.ReadFile(filepath.Join(folder, path))
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return hash(data)
}

// tryLoading loads a skill from a copy, so that one that does not load replaces nothing.
func tryLoading(id string, files []File) (*skills.Skill, error) {
	dir, err := os.MkdirTemp("", "skillbus-import")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := writeFiles(dir, files); err != nil {
		return nil, err
	}
	loaded, problems := skills.Load(dir)
	if len(problems) == 0 && len(loaded) == 1 && loaded[0].ID == id {
		return loaded[0], nil
	}
	if len(problems) == 0 {
		return nil, errors.New("one of its files would load as another skill")
	}
	if fault, ok := errors.AsType[*document.Error](problems[0]); ok {
		fault.File, fault.Line = filepath.Base(fault.File), 0
	}
	return nil, fmt.Errorf("it does not load: %w", problems[0])
}

// writeFiles writes each file whole or not at all, and none outside the folder.
func writeFiles(folder string, files []File) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	const partial = ".partial"
	for _, f := range files {
		mode := fs.FileMode(0o666)
		if f.Executable {
			mode = 0o777
		}
		if err := root.MkdirAll(filepath.Dir(f.Path), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(partial, f.Data, mode); err != nil {
			return err
		}
		if err := root.Rename(partial, f.Path); err != nil {
			return err
		}
	}
	return nil
}
