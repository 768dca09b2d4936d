// Package tuning sets up the Go runtime, once imported, for a program that is a
// bus. It imports next to nothing, so it comes before other packages' variables.
package tuning

import (
	"runtime"
	"syscall"
)

// Ballast is never touched, so it takes no memory itself. The collector lets as much
// garbage gather as it finds in use. So a command starts without a collection, and a
// busy router, which keeps little, does not collect a hundred times a second.
var Ballast = make([]byte, 48<<20)

// Cores is how many threads are to compute at once. The process gets two more, unless
// GOMAXPROCS is set. A thread that syncs a file holds its place for a while, and with
// all places taken Go looks at the network only every 10 ms.
var Cores = func() int {
	cores := runtime.GOMAXPROCS(0)
	if value, _ := syscall.Getenv("GOMAXPROCS"); value == "" {
		runtime.GOMAXPROCS(cores + 2)
	}
	return cores
}()
