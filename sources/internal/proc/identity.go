package proc

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"agentsview/report"
)

// This file decides whether a process is the one that wrote a record. It relies on start ticks,
// PID namespaces and open files. It never compares Process.Started with a recorded time: a
// clock step moves the first and not the second.

// A NamespacedPID is a process ID as the process itself sees it.
type NamespacedPID struct {
	PID       int    `json:"pid"`
	Namespace string `json:"namespace,omitempty"` // such as "pid:[4026531836]"; empty if unknown
}

// A NamespaceSystem is a System that has PID namespaces.
type NamespaceSystem interface {
	ReadNamespacedPID(pid int) (NamespacedPID, error)
}

// An Identity is what a record states about the process that wrote it.
type Identity struct {
	NamespacedPID
	StartStamp string // empty if not recorded
}

// GetOwnPID returns the PID that the process uses in its own records. It differs from pid inside a PID namespace.
func (t *Table) GetOwnPID(pid int) NamespacedPID {
	system, hasNamespaces := t.System.(NamespaceSystem)
	if !hasNamespaces {
		return NamespacedPID{PID: pid}
	}
	own, err := system.ReadNamespacedPID(pid)
	if err != nil {
		return NamespacedPID{PID: pid}
	}
	return own
}

// FindProcess returns the live process that identity names. It returns ErrExited only if that process
// has provably exited, and report.OutsideNamespace if its namespace is not visible from here.
//
// If identity has no namespace and its PID does not match, the processes that isCandidate
// selects are checked for that PID in a nested namespace. isCandidate is passed to FilterByName.
func (t *Table) FindProcess(identity Identity, isCandidate func(Process) bool) (Process, error) {
	isForeign := identity.Namespace != "" && identity.Namespace != t.Namespace()
	if isForeign {
		return t.findInNamespace(identity)
	}
	process, err := t.Lookup(identity.PID)
	if err == nil && process.MatchesStartStamp(identity.StartStamp) {
		return process, nil
	}
	if err != nil && !errors.Is(err, ErrExited) {
		return Process{}, err
	}
	if identity.Namespace != "" {
		return Process{}, ErrExited
	}
	candidates, err := t.FilterByName(isCandidate)
	if err != nil {
		return Process{}, err
	}
	for _, candidate := range candidates {
		if candidate.MatchesStartStamp(identity.StartStamp) && t.GetOwnPID(candidate.PID).PID == identity.PID {
			return candidate, nil
		}
	}
	return Process{}, ErrExited
}

// findInNamespace searches every process, because a namespace and a PID identify one exactly.
func (t *Table) findInNamespace(identity Identity) (Process, error) {
	processes, err := t.list()
	if err != nil {
		return Process{}, err
	}
	isNamespaceVisible := false
	for _, process := range processes {
		own := t.GetOwnPID(process.PID)
		if own == identity.NamespacedPID && process.MatchesStartStamp(identity.StartStamp) {
			return process, nil
		}
		isNamespaceVisible = isNamespaceVisible || own.Namespace == identity.Namespace
	}
	if isNamespaceVisible {
		return Process{}, ErrExited
	}
	return Process{}, report.OutsideNamespace
}

// ListHeldFiles returns the files that pid has open under directory, including removed ones.
// The directory may be a symbolic link. Each path starts with directory as it was given.
func (t *Table) ListHeldFiles(pid int, directory string) ([]OpenFile, error) {
	target, err := filepath.EvalSymlinks(directory)
	if err != nil {
		target = directory
	}
	files, err := t.OpenFiles(pid, target+string(filepath.Separator))
	for i := range files {
		path := strings.TrimSuffix(files[i].Path, " (deleted)")
		files[i].Path = directory + strings.TrimPrefix(path, target)
	}
	return files, err
}

// HasExited reports whether the process has provably exited. Use it after another
// query fails, because an exiting process returns the same errors as an inaccessible one.
func (t *Table) HasExited(pid int) bool {
	_, err := t.Lookup(pid)
	return errors.Is(err, ErrExited)
}

// MayHaveInvisibleWriter reports whether file was written since boot by a process that t cannot list:
// one of another user, or one that is older than our PID namespace, as seen from a container.
func (t *Table) MayHaveInvisibleWriter(file fs.FileInfo, userHome string) bool {
	if file.ModTime().Before(t.BootTime()) {
		return false
	}
	firstProcess, err := t.Lookup(1)
	predatesNamespace := err == nil && file.ModTime().Before(firstProcess.Started)
	return predatesNamespace || !ListsOwnerOf(file, userHome)
}
