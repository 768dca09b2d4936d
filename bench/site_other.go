//go:build !unix

package main

import "os/exec"

func ownGroup(*exec.Cmd) {}

func leaveRoot(*exec.Cmd) error { return nil }
