package variant

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

const inMemoryDatabase = ":memory:"

// MatchProcess reports whether p has the name of the executable in any packaging, such as
// .kilo, .opencode-wrapped or opencode-1.19.5. The npm launcher is omitted, because it runs no session.
func (v *Variant) MatchProcess(p proc.Process) bool {
	name := strings.TrimLeft(strings.ToLower(p.Name), ".")
	for _, executable := range [...]string{v.Name, v.Alias} {
		suffix, hasPrefix := strings.CutPrefix(name, executable)
		if hasPrefix && isPackagingSuffix(suffix) {
			return true
		}
	}
	return false
}

// isPackagingSuffix compares prefixes, because Linux truncates a process name to 15 bytes.
func isPackagingSuffix(suffix string) bool {
	version := strings.TrimLeft(suffix, "-_v")
	isVersion := version != suffix && strings.IndexAny(version, "0123456789") == 0
	prefixes := []string{".exe", "-wrap", "-linux", "-darwi", "-windo", "-cli", " helper"}
	hasKnownPrefix := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(suffix, prefix) })
	return suffix == "" || isVersion || hasKnownPrefix
}

// ProcessPaths holds the paths that the environment of a process selects.
type ProcessPaths struct {
	DataDirectory    string
	StateDirectory   string
	DatabaseOverride string // empty if the process uses the default file, or none
	IsInMemory       bool   // the process has no database file
}

// ReadProcessPaths returns false if the environment of pid is unreadable, or has a $HOME other than that of machine.
func (v *Variant) ReadProcessPaths(machine *sources.Machine, pid int) (ProcessPaths, bool) {
	values, err := machine.Processes.Getenv(pid, "HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", v.VariablePrefix+"DB")
	home, dataHome, stateHome, database := values[0], values[1], values[2], values[3]
	if err != nil || home == "" {
		return ProcessPaths{}, false
	}
	if home != machine.Home && !disk.IsSameFile(home, machine.Home) {
		return ProcessPaths{}, false
	}
	workingDirectory, _ := machine.Processes.Cwd(pid) // needed only for a relative path
	resolveDirectory := func(value, fallback string) string {
		base := disk.ResolvePath(workingDirectory, cmp.Or(value, machine.JoinHome(fallback)))
		return disk.JoinPath(base, v.Name)
	}
	dataDirectory := resolveDirectory(dataHome, ".local/share")
	return ProcessPaths{
		DataDirectory:    dataDirectory,
		StateDirectory:   resolveDirectory(stateHome, ".local/state"),
		DatabaseOverride: resolveDatabasePath(database, dataDirectory),
		IsInMemory:       database == inMemoryDatabase,
	}, true
}

func (v *Variant) listProcessPaths(machine *sources.Machine) []ProcessPaths {
	processes, _ := machine.Processes.FilterByName(v.MatchProcess) // the monitor reports this error
	var allPaths []ProcessPaths
	for _, p := range processes {
		paths, ok := v.ReadProcessPaths(machine, p.PID)
		if ok {
			allPaths = append(allPaths, paths)
		}
	}
	return allPaths
}

// resolveDatabasePath returns the file that a value of OPENCODE_DB or KILO_DB names, or "" if it names none.
func resolveDatabasePath(value, dataDirectory string) string {
	switch {
	case filepath.IsAbs(value):
		return value
	case value == "", value == inMemoryDatabase, dataDirectory == "":
		return ""
	}
	return filepath.Join(dataDirectory, value)
}
