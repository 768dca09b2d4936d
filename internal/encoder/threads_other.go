//go:build !linux

package encoder

func lowerPriority() {}
