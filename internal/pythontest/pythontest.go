// Package pythontest helps tests that run Python.
package pythontest

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Need skips the test unless python3 is there and can import the modules. Where
// $CI is set, it fails the test instead.
func Need(t testing.TB, modules ...string) {
	t.Helper()
	_, err := exec.LookPath("python3")
	if err == nil && len(modules) > 0 {
		err = exec.Command("python3", "-c", "import "+strings.Join(modules, ", ")).Run()
	}
	if err == nil {
		return
	}
	stop := t.Skipf
	if os.Getenv("CI") != "" {
		stop = t.Fatalf
	}
	stop("this needs python3 %s: %v", modules, err)
}
