package sources

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/proc"
)

// An Environment holds the variables of a process and its $HOME.
type Environment struct {
	Variables []string // NAME=value
	Home      string   // empty where it is not set
}

// A Machine holds the environment, the time and the process table of one snapshot.
type Machine struct {
	Environment
	Now       time.Time
	Processes *proc.Table
	Cache     *Cache // nil outside watch and wait
	// TmuxListings caches the listing of each tmux server by socket path.
	TmuxListings sync.Map
}

// Getenv returns the value of a variable, or "" if it is not set.
func (e Environment) Getenv(name string) string {
	for _, entry := range slices.Backward(e.Variables) {
		rest, hasName := strings.CutPrefix(entry, name)
		if hasName && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}

// JoinHome joins name to the home directory. It returns "" if Home is empty.
func (e Environment) JoinHome(name string) string { return disk.JoinPath(e.Home, name) }

// ExpandTilde replaces the ~ that starts a path.
func (e Environment) ExpandTilde(path string) string {
	rest, hasTilde := strings.CutPrefix(path, "~")
	namesAnotherUser := rest != "" && !os.IsPathSeparator(rest[0])
	if !hasTilde || namesAnotherUser {
		return path
	}
	return e.JoinHome(rest)
}

// ListXDGDirectories returns the directory of program under the XDG variable and under its default. Both are read,
// because a tmux job does not inherit variables that a shell exported later.
func (e Environment) ListXDGDirectories(variable, fallback, program string) []string {
	configuredPath := disk.JoinPath(e.Getenv(variable), program)
	defaultPath := disk.JoinPath(e.JoinHome(fallback), program)
	return disk.DeduplicatePaths(configuredPath, defaultPath)
}

// ReadConfig reads a user-edited JSON file. For a missing file it returns an empty result and no error.
func ReadConfig(path string) (gjson.Result, error) {
	config, err := jsondoc.ReadConfig(path)
	if disk.IsNotExist(err) {
		return config, nil
	}
	return config, err
}
