package encoder

import "syscall"

// lowerPriority acts on this thread alone, as only Linux lets it.
func lowerPriority() {
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), 10) // refused if it is lower already
}
