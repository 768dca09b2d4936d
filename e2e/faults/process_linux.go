package main

import "syscall"

// childAttributes keep a terminal's Ctrl-C for the harness to handle, and have the
// kernel end the child even if the harness is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
