package sourcetest

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"agentsview/sources/internal/proc"
)

// A capture is a directory with machine.json, and with copies of the agent's files under home.
const (
	captureFile = "machine.json"
	captureHome = "home"
)

// capturedMachine is the content of machine.json.
type capturedMachine struct {
	Now         time.Time            `json:"now"`
	Home        string               `json:"home"`
	Directories []string             `json:"folders"`  // existing working directories, relative to the home
	Modified    map[string]time.Time `json:"modified"` // by path relative to the home
	Recording
}

// Capture writes the process table and a copy of directories, which are relative to home, to out. It records
// every process, so it requires a temporary home on a dedicated machine.
func Capture(out, home string, directories []string) error {
	system := proc.Native(home)
	machine := capturedMachine{Now: time.Now().UTC(), Home: home, Modified: map[string]time.Time{},
		Boot:         system.BootTime().UTC(),
		PIDNamespace: system.Namespace(),
		Machine:      system.MachineID()}
	processes, err := system.List()
	if err != nil {
		return err
	}
	for _, p := range processes {
		if p.PID != os.Getpid() {
			machine.Processes = append(machine.Processes, recordProcess(system, p, home))
		}
	}
	machine.Directories = listVisibleDirectories(home)
	for _, directory := range directories {
		err = machine.copyDirectory(system, directory, filepath.Join(out, captureHome))
		if err != nil {
			return err
		}
	}
	data, err := json.MarshalIndent(machine, "", " ")
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(out, captureFile), data)
}

// recordProcess ignores errors, because the process may exit while it is being read.
func recordProcess(system proc.System, p proc.Process, home string) RecordedProcess {
	recorded := RecordedProcess{Process: p}
	recorded.Arguments, _ = system.Args(p.PID)
	recorded.ExecutablePath, _ = system.Executable(p.PID)
	recorded.Directory, _ = system.Cwd(p.PID)
	variables, _ := system.Environ(p.PID)
	for _, variable := range variables {
		// Only variables that identify a session, home or pane are recorded, which excludes API keys.
		name, _, _ := strings.Cut(variable, "=")
		isIdentifier := strings.HasSuffix(name, "_ID") || strings.HasSuffix(name, "_HOME") || strings.HasPrefix(name, "TMUX")
		if isIdentifier {
			recorded.Variables = append(recorded.Variables, variable)
		} else if strings.HasPrefix(variable, "PATH=") {
			// PATH shows that the environment was readable. Its value is specific to the host, so it is replaced.
			recorded.Variables = append(recorded.Variables, "PATH=/usr/bin")
		}
	}
	files, _ := system.OpenFiles(p.PID, home)
	for _, file := range files {
		offset, _ := system.Offset(p.PID, file.FD)
		recorded.Files = append(recorded.Files, RecordedFile{file, offset})
	}
	return recorded
}

func listVisibleDirectories(home string) []string {
	var directories []string
	for _, pattern := range []string{"[^.]*", "[^.]*/[^.]*"} {
		paths, _ := fs.Glob(os.DirFS(home), pattern)
		for _, path := range paths {
			info, err := os.Stat(filepath.Join(home, path))
			if err == nil && info.IsDir() {
				directories = append(directories, path)
			}
		}
	}
	return directories
}

func (m *capturedMachine) copyDirectory(system proc.System, directory, to string) error {
	return fs.WalkDir(os.DirFS(m.Home), directory, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		path := filepath.Join(m.Home, name)
		info, err := entry.Info()
		if err != nil {
			return err
		}
		m.Modified[name] = info.ModTime().UTC()
		const sqliteInUseByte = 128
		locked, _ := system.IsLocked(path, sqliteInUseByte)
		if locked {
			m.Locks = append(m.Locks, path)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return writeFile(filepath.Join(to, name), data)
	})
}

func writeFile(path string, data []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// Replay restores the files, process table and clock of a capture in a new home. The captured home path,
// including its encodeProjectPath form, is replaced in every file name and text file.
func Replay(t T, capture string) *Home {
	t.Helper()
	h := New(t)
	data, err := os.ReadFile(filepath.Join(capture, captureFile))
	h.AssertNoError(err)
	var original, machine capturedMachine
	h.AssertNoError(json.Unmarshal(data, &original))
	relocate := strings.NewReplacer(original.Home, h.Dir, encodeProjectPath(original.Home), encodeProjectPath(h.Dir)).Replace
	h.AssertNoError(json.Unmarshal([]byte(relocate(string(data))), &machine))

	for _, directory := range machine.Directories {
		h.MakeDirectory(directory)
	}
	files := os.DirFS(filepath.Join(capture, captureHome))
	h.AssertNoError(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		h.AssertNoError(err)
		text := string(content)
		isText := utf8.ValidString(text) && !strings.Contains(text, "\x00")
		if isText {
			machine.adjustOffsets(h.Path(relocate(name)), text, relocate)
			text = relocate(text)
		}
		path := h.Write(relocate(name), text)
		modified, isKnown := machine.Modified[relocate(name)]
		if !isKnown {
			modified = machine.Now
		}
		return os.Chtimes(path, modified, modified)
	}))
	h.Processes = &machine.Recording
	h.Now = machine.Now
	return h
}

// adjustOffsets corrects the descriptor offsets of path for the change in length that relocate causes in text.
func (m *capturedMachine) adjustOffsets(path, text string, relocate func(string) string) {
	for _, p := range m.Processes {
		for i := range p.Files {
			file := &p.Files[i]
			if file.Path == path {
				before := text[:min(int(file.Offset), len(text))]
				file.Offset = int64(len(relocate(before)))
			}
		}
	}
}

// encodeProjectPath returns the directory name that Claude Code and Qwen Code derive from path.
func encodeProjectPath(path string) string {
	return regexp.MustCompile("[^A-Za-z0-9]").ReplaceAllString(path, "-")
}
