// Package fuzztest holds what the fuzz targets share. .ci/fuzz runs them all.
package fuzztest

import (
	"flag"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// budget is far more than linear work on any input needs, coverage counters included.
const budget = 5 * time.Second

func fuzzing() bool {
	worker := flag.Lookup("test.fuzzworker")
	return worker != nil && worker.Value.String() == "true"
}

// Quick makes a slow input a finding. It counts processor time, so a busy machine
// finds nothing, and only while fuzzing, so plain go test times nothing.
func Quick(t *testing.T) {
	if !fuzzing() {
		return
	}
	start := processorTime()
	t.Cleanup(func() {
		if took := processorTime() - start; took > budget {
			t.Errorf("this input took %s", took)
		}
	})
}

// Stretch repeats what stands between « and » until it fills 32 KiB. Mutation
// alone seldom makes the long, regular input on which quadratic work shows.
// While fuzzing it skips most such inputs, or they would take all the time.
func Stretch(t *testing.T, text string) string {
	before, rest, _ := strings.Cut(text, "«")
	piece, after, found := strings.Cut(rest, "»")
	if !found || piece == "" {
		return text
	}
	if fuzzing() && crc32.ChecksumIEEE([]byte(text))%64 != 0 {
		t.SkipNow()
	}
	return before + strings.Repeat(piece, max(1, 32<<10/len(piece))) + after
}

// File writes a file in a new folder named pack, and returns its path.
func File(t *testing.T, name, content string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "pack")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
