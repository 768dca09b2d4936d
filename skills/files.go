package skills

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// A version's files are the scripts that its executor names, the scripts in its
// folder that no skill names (shared code), and whatever `files` lists. Data is
// left out, so that a skill may write beside itself, and so is a neighbour's own
// script, so that adding a skill changes no other.

var scriptExtensions = []string{
	".awk", ".bash", ".bat", ".cjs", ".cmd", ".go", ".jar", ".jq", ".js", ".lua", ".mjs", ".php", ".pl", ".ps1",
	".py", ".r", ".rb", ".sed", ".sh", ".sql", ".ts", ".zsh",
}

// IsScript reports whether a file is code, by its extension.
func IsScript(path string) bool {
	return slices.Contains(scriptExtensions, strings.ToLower(filepath.Ext(path)))
}

// packFiles finds and hashes a pack's files, each once.
type packFiles struct {
	named  map[string]bool
	shared map[string][]string // by folder
	hashes map[string]string
}

func newPackFiles(entries []entry) *packFiles {
	f := &packFiles{map[string]bool{}, map[string][]string{}, map[string]string{}}
	for _, e := range entries {
		for _, path := range namedFiles(e) {
			f.named[path] = true
		}
	}
	return f
}

// namedFiles lists the programs and scripts that an executor names and that exist.
func namedFiles(e entry) []string {
	if e.Run == nil {
		return nil
	}
	script, _, _ := strings.Cut(e.Run.Python, ":")
	words := append([]string{script, e.Run.Prompt}, e.Run.Command...)
	words = append(words, strings.Fields(strings.Join(e.Run.Command, " "))...) // as in sh -c "./a.sh x"
	var paths []string
	for _, word := range words {
		path := filepath.Join(e.dir, word)
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && (IsScript(path) || info.Mode()&0o111 != 0 || word == e.Run.Prompt) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f *packFiles) sharedCode(dir string) []string {
	paths, known := f.shared[dir]
	if !known {
		// A folder that cannot be read holds no code that the skill could run.
		_ = walkFiles(dir, func(path string) {
			if IsScript(path) && !f.named[path] {
				paths = append(paths, path)
			}
		})
		f.shared[dir] = paths
	}
	return paths
}

// skill builds the entry's skill with the digest of its executor and files.
func (f *packFiles) skill(e entry, origin Origin) (*Skill, error) {
	if e.Run == nil {
		return New(e.Manifest, origin)
	}
	paths := slices.Concat(namedFiles(e), f.sharedCode(e.dir))
	for _, pattern := range e.Files {
		matches, err := matchFiles(e.dir, pattern)
		if err != nil {
			return nil, &FieldError{"files", err}
		}
		paths = append(paths, matches...)
	}
	origin.files = map[string]string{}
	for _, path := range paths {
		name, err := filepath.Rel(e.dir, path)
		if err == nil && f.hashes[path] == "" {
			f.hashes[path], err = hashFile(path)
		}
		if err != nil {
			return nil, &FieldError{"files", err}
		}
		origin.files[filepath.ToSlash(name)] = f.hashes[path]
	}
	origin.Content = jsonx.Digest(struct {
		Run   *Executor         `json:"run"`
		Files map[string]string `json:"files"`
	}{e.Run, origin.files})
	return New(e.Manifest, origin)
}

var globMarks = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// GlobLiteral is the pattern, for Manifest.Files, that matches just this path.
func GlobLiteral(path string) string { return globMarks.Replace(path) }

// matchFiles lists the files that a pattern matches, and those in folders that it does.
func matchFiles(dir, pattern string) ([]string, error) {
	matches, err := filepath.Glob(filepath.Join(GlobLiteral(dir), pattern))
	if err != nil || len(matches) == 0 {
		return nil, fmt.Errorf("%q matches no file", pattern)
	}
	var paths []string
	for _, match := range matches {
		if info, err := os.Stat(match); err != nil || !info.IsDir() {
			paths = append(paths, match)
		} else if err := walkFiles(match, func(path string) { paths = append(paths, path) }); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// CheckFiles returns an error if one of the skill's files is no longer what was
// loaded, and so no longer what an approval was given for.
func (s *Skill) CheckFiles() error {
	for name, want := range s.files {
		if got, err := hashFile(filepath.Join(s.Dir, name)); err != nil || got != want {
			return fmt.Errorf("%s has changed since %s was loaded; restart its worker", name, s.ID)
		}
	}
	return nil
}

// MissingScript returns the word after the program in a skill's command if that
// names a script which is not there, or else "".
func (s *Skill) MissingScript() string {
	if s.Run == nil || len(s.Run.Command) < 2 {
		return ""
	}
	word := s.Run.Command[1]
	if _, err := os.Stat(filepath.Join(s.Dir, word)); err == nil || !IsScript(word) || filepath.IsAbs(word) || strings.ContainsAny(word, " =:") {
		return ""
	}
	return word
}
