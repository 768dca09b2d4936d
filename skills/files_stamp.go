package skills

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// stamp is what a file system says of a file, which changes when its content does.
// It is zero for a file that is not there.
type stamp struct {
	exists            bool
	mode              fs.FileMode
	size              int64
	inode             uint64
	modified, changed int64 // in nanoseconds
	// fresh says that the file was written so lately that the next write could
	// leave the same times.
	fresh bool
}

// clockGrain is that of the coarsest file systems.
const clockGrain = 2 * time.Second

func stampOf(path string) stamp {
	s := stat(path)
	s.fresh = time.Since(time.Unix(0, s.changed)).Abs() < clockGrain
	return s
}

// holds reports whether the file is certain to be as it was when s was taken.
func (s stamp) holds(now stamp) bool { return s == now && !s.fresh }

func (s stamp) isFile() bool { return s.exists && s.mode.IsRegular() }

type knownHash struct {
	stamp
	sum string
}

// hashes spares reading a file again for each step and each reload.
var hashes sync.Map // knownHash by path

// hashFile gives the SHA-256 of a file whose stamp has just been taken.
func hashFile(path string, now stamp) (string, error) {
	cached, _ := hashes.Load(path)
	if known, ok := cached.(knownHash); ok && known.holds(now) {
		return known.sum, nil
	}
	if now.exists && !now.isFile() {
		return "", fmt.Errorf("%s is not a plain file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	sum, err := hashOf(file, now.size)
	if err == nil {
		hashes.Store(path, knownHash{now, sum})
	}
	return sum, err
}

// hashOf takes a hint of the size, since most files are far smaller than io.Copy's buffer.
func hashOf(r io.Reader, size int64) (string, error) {
	hash := sha256.New()
	_, err := io.CopyBuffer(hash, struct{ io.Reader }{r}, make([]byte, min(size+512, 64<<10)))
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
