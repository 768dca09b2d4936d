//go:build linux || darwin

package skills

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// stat reads the inode's change time, which tools that keep a file's times cannot set back.
func stat(path string) stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return stamp{}
	}
	mode := fs.FileMode(st.Mode) & fs.ModePerm
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		mode |= fs.ModeDir
	} else if st.Mode&unix.S_IFMT != unix.S_IFREG {
		mode |= fs.ModeIrregular
	}
	return stamp{exists: true, mode: mode, size: st.Size, inode: st.Ino, modified: st.Mtim.Nano(), changed: st.Ctim.Nano()}
}
