// Package xdgguard keeps package xdg from reading ~/.config/user-dirs.dirs as the
// program starts. No deadline covers that read, so a dead home directory would hang it.
//
// Go initialises packages in the order of their import paths, which puts this one first.
package xdgguard

import "syscall"

const variable = "XDG_CONFIG_HOME"

var original, wasSet = overrideVariable()

func overrideVariable() (value string, isSet bool) {
	value, isSet = syscall.Getenv(variable)
	_ = syscall.Setenv(variable, "/dev/null") // it fails only for a name that is not valid
	return value, isSet
}

// Restore puts the variable back. Call it first in main, and never use xdg.ConfigHome.
func Restore() {
	if wasSet {
		_ = syscall.Setenv(variable, original)
		return
	}
	_ = syscall.Unsetenv(variable)
}
