package encoder

import (
	"fmt"
	"path/filepath"
)

// Cached returns the folder of the default model if all of it has been downloaded.
// It changes nothing.
func Cached() (dir string, err error) {
	h, err := hubFromEnv()
	if err != nil {
		return "", err
	}
	dir = defaultModel.snapshot(h)
	for _, f := range defaultModel.files {
		if !f.isAt(filepath.Join(dir, f.name)) {
			return "", fmt.Errorf("%s is not in %s", f.name, dir)
		}
	}
	return dir, nil
}

func (m pinnedModel) snapshot(h hub) string {
	return filepath.Join(h.cache, m.folder(), "snapshots", m.revision)
}
