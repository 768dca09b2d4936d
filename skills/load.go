package skills

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// Load reads packs: each path is a manifest file, or a folder with manifests at
// any depth. A faulty manifest gives a problem that names its file, line and
// field, and the others still load.
func Load(paths ...string) (loaded []*Skill, problems []error) {
	first := map[string]*Skill{}
	for _, path := range paths {
		p := &pack{}
		p.read(path)
		for _, s := range p.skills() {
			key := s.ID + "@" + s.Version
			if other, ok := first[key]; !ok {
				first[key], loaded = s, append(loaded, s)
			} else if other.Digest() != s.Digest() {
				p.fault(fmt.Errorf("%s: id: %s %s conflicts with the one at %s; change the id or the version",
					s.Source, s.ID, s.Version, other.Source))
			}
		}
		problems = append(problems, p.problems...)
	}
	return loaded, problems
}

// pack collects the manifests under one path.
type pack struct {
	name     string
	entries  []entry
	problems []error
}

// entry is a manifest that decoded.
type entry struct {
	Manifest
	dir     string
	written document.Value
}

func (p *pack) fault(errs ...error) { p.problems = append(p.problems, errs...) }

func (p *pack) read(path string) {
	info, err := os.Stat(path)
	if err != nil {
		p.fault(fmt.Errorf("%s: %w", path, errors.Unwrap(err)))
		return
	}
	if !info.IsDir() {
		p.name = filepath.Base(folderOf(path))
		p.readFile(path, true)
	} else {
		p.name = filepath.Base(folderOf(filepath.Join(path, "skill.json")))
		p.readFolder(path)
	}
	if len(p.entries) == 0 && len(p.problems) == 0 {
		p.fault(fmt.Errorf("%s: there is no skill manifest here (skill.json, YAML or JSON Lines)", path))
	}
}

func folderOf(file string) string {
	if abs, err := filepath.Abs(file); err == nil {
		file = abs
	}
	return filepath.Dir(file)
}

// IsManifestName reports whether a file in a pack must hold manifests, by its name.
func IsManifestName(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	return document.Format(name) != "" && (stem == "skill" || stem == "skills" || strings.HasSuffix(stem, ".skill"))
}

func (p *pack) readFolder(root string) {
	err := walkFiles(root, func(path string) {
		if document.Format(path) != "" {
			p.readFile(path, IsManifestName(path))
		}
	})
	if err != nil {
		p.fault(err)
	}
}

// walkFiles visits the files under root, less hidden ones and installed packages.
func walkFiles(root string, visit func(path string)) error {
	var unreadable []error
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			unreadable = append(unreadable, fmt.Errorf("%s: %w", root, err))
			return nil
		}
		skip := path != "." && (strings.HasPrefix(d.Name(), ".") ||
			slices.Contains([]string{"node_modules", "venv", "__pycache__", "__MACOSX"}, d.Name()))
		if skip && d.IsDir() {
			return fs.SkipDir
		}
		if !skip && (d.Type().IsRegular() || d.Type()&fs.ModeSymlink != 0) {
			visit(filepath.Join(root, path))
		}
		return nil
	})
	return errors.Join(append(unreadable, err)...)
}

// readFile takes a file's manifests. Unless the file is certain to hold some,
// it may be a skill's data, and is passed over if nothing in it looks like one.
func (p *pack) readFile(path string, certain bool) {
	if info, err := os.Stat(path); !certain && err == nil && info.Size() > document.MaxBytes {
		return
	}
	values, faults := document.ReadList(path, "skills")
	parsed := len(faults) == 0
	var manifests []document.Value
	for _, v := range values {
		if list, ok := v.Get("skills"); ok && isList(list.Value) && !looksLikeManifest(v) {
			if others := slices.DeleteFunc(v.Members(), isListOrOwnKey); len(others) > 0 {
				faults = append(faults, v.Errorf(others[0].Key, "nothing may stand beside skills; move it into each skill"))
			}
			v = list.Value
		}
		if !isList(v) {
			manifests = append(manifests, v)
			continue
		}
		for _, m := range v.Members() {
			manifests = append(manifests, m.Value)
		}
	}
	if !certain && !slices.ContainsFunc(manifests, looksLikeManifest) && (parsed || !mayDescribe(path)) {
		return
	}
	p.fault(faults...)
	for _, v := range manifests {
		p.decode(v)
	}
}

func isList(v document.Value) bool {
	kind := jsonx.Kind(v.JSON)
	return kind == "array" || kind == "null"
}

// mayDescribe tells a manifest that does not parse from data that does not.
func mayDescribe(path string) bool {
	text, err := os.ReadFile(path)
	text = bytes.ReplaceAll(text, []byte{0}, nil) // UTF-16
	return err != nil || bytes.Contains(bytes.ToLower(text), []byte("description"))
}

// isListOrOwnKey allows x- keys beside the list, which can hold YAML anchors.
func isListOrOwnKey(m document.Member) bool {
	key := strings.ToLower(m.Key)
	return key == "skills" || strings.HasPrefix(key, "x-") || strings.HasPrefix(key, "$")
}

func looksLikeManifest(v document.Value) bool {
	has := func(key string) bool { _, ok := v.Get(key); return ok }
	id, hasID := v.Get("id")
	if !hasID && !has("name") {
		return has("description") && has("run")
	}
	return has("description") && (strings.Contains(jsonx.Text(id.JSON), "/") || document.Format(v.File) == "yaml") ||
		slices.ContainsFunc([]string{"run", "trigger", "input_schema", "parameters", "permission_level", "side_effects"}, has)
}

func (p *pack) decode(v document.Value) {
	e := entry{dir: folderOf(v.File), written: v}
	if err := document.Decode(v, &e.Manifest); err != nil {
		p.fault(err)
		return
	}
	if e.ID == "" && e.Name != "" {
		if e.ID = e.Name; !strings.Contains(e.Name, "/") {
			e.ID = Token(e.Name)
		}
	}
	if e.ID != "" {
		e.ID = qualify(e.ID, Token(filepath.Base(e.dir)))
	}
	p.entries = append(p.entries, e)
}

// skills checks the entries. It runs once all are read, since which files
// belong to a skill depends on its neighbours.
func (p *pack) skills() []*Skill {
	files := newPackFiles(p.entries)
	var loaded []*Skill
	for _, e := range p.entries {
		s, err := files.skill(e, Origin{Source: fmt.Sprintf("%s:%d", e.written.File, e.written.Line), Pack: Token(p.name), Dir: e.dir})
		if err == nil {
			loaded = append(loaded, s)
			continue
		}
		fault, _ := errors.AsType[*FieldError](err)
		fault = cmp.Or(fault, &FieldError{"run", err})
		if fault.Field == "input_schema" && len(e.InputSchema) == 0 {
			fault.Field = "parameters"
		}
		p.fault(e.written.Errorf(fault.Field, "%w", fault.Err))
	}
	return loaded
}
