//go:build !linux && !darwin

package skills

import "os"

func stat(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{exists: true, mode: info.Mode(), size: info.Size(), changed: info.ModTime().UnixNano()}
}
