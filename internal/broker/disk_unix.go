//go:build unix

package broker

import "golang.org/x/sys/unix"

// DiskFree is how many bytes may yet be written on a folder's disk.
func DiskFree(dir string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // the types differ between systems
}
