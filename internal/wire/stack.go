package wire

// GrowStack gives a new goroutine at once the stack that handling a message takes.
// Growing it step by step, from deep calls, is a twentieth of a busy router's time.
//
//go:noinline
func GrowStack() {
	var frame [12 << 10]byte
	use(frame[:])
}

//go:noinline
func use([]byte) {}
