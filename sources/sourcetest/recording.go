package sourcetest

import (
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/proc"
)

// A Recording is a captured or synthetic process table. It implements proc.System and proc.NamespaceSystem.
type Recording struct {
	Processes    []RecordedProcess `json:"processes"`
	Locks        []string          `json:"locks"` // paths for which IsLocked is true
	Boot         time.Time         `json:"boot"`
	PIDNamespace string            `json:"namespace"`
	Machine      string            `json:"machine,omitempty"`
	// Err, if set, is returned by every method that returns an error.
	Err error `json:"-"`
}

// A RecordedProcess holds everything that proc.System reports about one process.
type RecordedProcess struct {
	proc.Process
	Arguments      []string       `json:"args"`
	Variables      []string       `json:"environment,omitempty"`
	ExecutablePath string         `json:"executable,omitempty"`
	Directory      string         `json:"cwd,omitempty"`
	Files          []RecordedFile `json:"files,omitempty"`
	Unreadable     bool           `json:"inscrutable,omitempty"` // only Lookup and Args succeed
	// FirstAccessTime is set for a process that has lived through a clock step.
	FirstAccessTime time.Time `json:"-"`
	// OwnPID is set for a process in a nested PID namespace.
	OwnPID proc.NamespacedPID `json:"ownPid,omitzero"`
}

// A RecordedFile is an open file descriptor and its offset.
type RecordedFile struct {
	proc.OpenFile
	Offset int64 `json:"offset,omitempty"`
}

func (r *Recording) findProcess(pid int) (RecordedProcess, error) {
	index := slices.IndexFunc(r.Processes, func(p RecordedProcess) bool { return p.PID == pid })
	switch {
	case r.Err != nil:
		return RecordedProcess{}, r.Err
	case index < 0:
		return RecordedProcess{}, proc.ErrExited
	}
	return r.Processes[index], nil
}

func (r *Recording) findReadableProcess(pid int) (RecordedProcess, error) {
	p, err := r.findProcess(pid)
	if p.Unreadable {
		return RecordedProcess{}, report.Unsupported
	}
	return p, err
}

// List implements proc.System.
func (r *Recording) List() ([]proc.Process, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	var all []proc.Process
	for _, p := range r.Processes {
		all = append(all, p.Process)
	}
	return all, nil
}

// Lookup implements proc.System.
func (r *Recording) Lookup(pid int) (proc.Process, error) {
	p, err := r.findProcess(pid)
	return p.Process, err
}

// Args implements proc.System.
func (r *Recording) Args(pid int) ([]string, error) {
	p, err := r.findProcess(pid)
	return p.Arguments, err
}

// Environ implements proc.System.
func (r *Recording) Environ(pid int) ([]string, error) {
	p, err := r.findReadableProcess(pid)
	return p.Variables, err
}

// Executable implements proc.System.
func (r *Recording) Executable(pid int) (string, error) {
	p, err := r.findReadableProcess(pid)
	return p.ExecutablePath, err
}

// Cwd implements proc.System.
func (r *Recording) Cwd(pid int) (string, error) {
	p, err := r.findReadableProcess(pid)
	return p.Directory, err
}

// OpenFiles implements proc.System.
func (r *Recording) OpenFiles(pid int, directory string) ([]proc.OpenFile, error) {
	p, err := r.findReadableProcess(pid)
	var files []proc.OpenFile
	for _, file := range p.Files {
		if strings.HasPrefix(file.Path, directory) {
			files = append(files, file.OpenFile)
		}
	}
	return files, err
}

// Offset implements proc.System.
func (r *Recording) Offset(pid, fd int) (int64, error) {
	p, err := r.findReadableProcess(pid)
	for _, file := range p.Files {
		if file.FD == fd {
			return file.Offset, nil
		}
	}
	return 0, err
}

// IsLocked implements proc.System.
func (r *Recording) IsLocked(path string, _ int64) (bool, error) {
	switch {
	case r.Err != nil:
		return false, r.Err
	case slices.Contains(r.Locks, path):
		return true, nil
	}
	return false, disk.CheckExists(path)
}

// ReadFirstAccessTime implements proc.AccessTimeSystem.
func (r *Recording) ReadFirstAccessTime(pid int) time.Time {
	p, _ := r.findProcess(pid) // the time is zero on error
	return p.FirstAccessTime
}

// BootTime implements proc.System.
func (r *Recording) BootTime() time.Time { return r.Boot }

// Namespace implements proc.System.
func (r *Recording) Namespace() string { return r.PIDNamespace }

// MachineID implements proc.System.
func (r *Recording) MachineID() string { return r.Machine }

// ReadNamespacedPID implements proc.NamespaceSystem.
func (r *Recording) ReadNamespacedPID(pid int) (proc.NamespacedPID, error) {
	p, err := r.findProcess(pid)
	if p.OwnPID.PID != 0 {
		return p.OwnPID, err
	}
	return proc.NamespacedPID{PID: pid, Namespace: r.PIDNamespace}, err
}
