// Package heapfloor, once imported, keeps the garbage collector from running
// while the heap is small. A command then starts without a collection, and a
// busy router, which keeps little, does not collect a hundred times a second.
package heapfloor

// Ballast is never touched, so it takes no memory itself. The collector lets as
// much garbage gather as it finds in use. The package imports nothing, so that this is
// in place before other packages' variables are made.
var Ballast = make([]byte, 16<<20)
