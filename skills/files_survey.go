package skills

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// survey is what one load has seen of the disk. It looks at each path once, and
// is safe for concurrent use.
type survey struct {
	mu       sync.Mutex
	stamps   map[string]stamp
	listings map[string][]fs.DirEntry
}

func newSurvey() *survey {
	return &survey{stamps: map[string]stamp{}, listings: map[string][]fs.DirEntry{}}
}

// stamp is called before a path is read, so that a later write cannot go unnoticed.
func (s *survey) stamp(path string) stamp {
	s.mu.Lock()
	seen, known := s.stamps[path]
	s.mu.Unlock()
	if known {
		return seen
	}
	seen = stampOf(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, known := s.stamps[path]; known {
		return first
	}
	s.stamps[path] = seen
	return seen
}

func (s *survey) list(dir string) ([]fs.DirEntry, error) {
	s.mu.Lock()
	entries, known := s.listings[dir]
	s.mu.Unlock()
	if known {
		return entries, nil
	}
	s.stamp(dir)
	entries, err := os.ReadDir(dir)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listings[dir] = entries
	}
	return entries, err
}

// outdated reports whether anything that was seen may have changed.
func (s *survey) outdated() bool {
	for path, seen := range s.stamps {
		if !seen.holds(stampOf(path)) {
			return true
		}
	}
	return false
}

// isLitter reports whether a file or folder is hidden, or some tool's own.
func isLitter(name string) bool {
	return strings.HasPrefix(name, ".") || name == "venv" || name == "__pycache__" || name == "__MACOSX"
}

// isEnvironment tells a virtual environment, whatever it is called, by its entries.
func isEnvironment(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(d fs.DirEntry) bool { return d.Name() == "pyvenv.cfg" || d.Name() == "conda-meta" })
}

// files lists the files under dir, less hidden ones and installed packages.
func (s *survey) files(dir string) (paths []string, err error) {
	var unreadable []error
	var walk func(string)
	walk = func(at string) {
		entries, err := s.list(at)
		if err != nil {
			unreadable = append(unreadable, err)
		}
		if at != dir && isEnvironment(entries) {
			return
		}
		for _, d := range entries {
			switch {
			case isLitter(d.Name()) || d.Name() == "node_modules":
			case d.IsDir():
				walk(filepath.Join(at, d.Name()))
			case d.Type().IsRegular() || d.Type()&fs.ModeSymlink != 0:
				paths = append(paths, filepath.Join(at, d.Name()))
			}
		}
	}
	walk(dir)
	return paths, errors.Join(unreadable...)
}
