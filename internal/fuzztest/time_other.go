//go:build !unix

package fuzztest

import "time"

var started = time.Now()

// processorTime is the clock's here, which is never less on one core.
func processorTime() time.Duration { return time.Since(started) }
