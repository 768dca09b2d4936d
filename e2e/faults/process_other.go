//go:build unix && !linux

package main

import "syscall"

// childAttributes keep a terminal's Ctrl-C for the harness to handle.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
