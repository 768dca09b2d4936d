package skills

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const maxZipName = 1024

// cleanZipName refuses a name that could leave its folder on any system.
func cleanZipName(written string) (string, error) {
	name := path.Clean(written)
	switch {
	case !utf8.ValidString(written):
		return "", fmt.Errorf("the name %.200q is not UTF-8; rename the file, or make the zip with `skillbus skills pack`", written)
	case len(written) > maxZipName:
		return "", fmt.Errorf("the name %.200q has more than %d bytes", written, maxZipName)
	case strings.ContainsFunc(written, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
		return "", fmt.Errorf("the name %.200q has a backslash or a control character", written)
	case slices.Contains(strings.Split(written, "/"), ".."), !filepath.IsLocal(written), len(name) > 1 && name[1] == ':':
		return "", fmt.Errorf("%.200q would lie outside the pack's folder", written)
	}
	return name, nil
}

// zipNames are a zip's files and folders, by what a file system that ignores
// letter case would take them for.
type zipNames map[string]zipName

type zipName struct {
	name  string
	isDir bool
}

// add takes a clean name, and the folders above it.
func (names zipNames) add(name string, isDir bool) error {
	for ; name != "."; name, isDir = path.Dir(name), true {
		key := strings.ToLower(norm.NFC.String(name))
		switch other, taken := names[key]; {
		case !taken && len(names) >= MaxZipEntries:
			return errZipEntries
		case !taken:
			names[key] = zipName{name, isDir}
		case other.name != name:
			return fmt.Errorf("%.200q and %.200q are one name on macOS and Windows", other.name, name)
		case !isDir || !other.isDir:
			return fmt.Errorf("%.200q is in the zip twice", name)
		default:
			return nil
		}
	}
	return nil
}
