package qwen

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// A launchContext holds what determines the runtime directory of a process, in which it writes its transcripts.
type launchContext struct {
	home      string
	directory string // the working directory; empty if unknown
	variable  string // the value of runtimeVariable
}

// findRuntimeDirectory also reports whether transcripts are enabled. It passes each invalid settings file to fail.
func (c launchContext) findRuntimeDirectory(machine *sources.Machine, fail func(path string, err error)) (directory string, isRecording bool) {
	isRecording = true
	for _, path := range listSettingsPaths(c.home, c.directory) {
		settings, err := sources.ReadConfig(path)
		if err != nil {
			fail(path, err)
		}
		directory = cmp.Or(settings.Get("advanced.runtimeOutputDir").Str, directory)
		recording := settings.Get("general.chatRecording")
		if recording.Exists() {
			isRecording = recording.Type != gjson.False
		}
	}
	directory = cmp.Or(c.variable, directory, c.home)
	if directory == c.home {
		return directory, isRecording
	}
	return disk.ResolvePath(c.directory, machine.ExpandTilde(directory)), isRecording
}

func readRuntimeVariable(machine *sources.Machine, pid int) string {
	variables, err := machine.Processes.Getenv(pid, runtimeVariable)
	if err != nil {
		return machine.Getenv(runtimeVariable) // some systems do not expose the environment of another process
	}
	return variables[0]
}

// resolveRuntimeDirectory sets s.runtimeDirectory, and reports whether transcripts are enabled.
func (s *session) resolveRuntimeDirectory() (isRecording bool) {
	launch := launchContext{home: s.home, directory: s.record.Cwd, variable: readRuntimeVariable(s.machine, s.host.PID)}
	s.runtimeDirectory, isRecording = launch.findRuntimeDirectory(s.machine, s.markUnreadable)
	return isRecording
}

// listRuntimeDirectories returns home and the runtime directory of every known project.
func listRuntimeDirectories(ctx context.Context, machine *sources.Machine, home string) []string {
	launches := listRegisteredLaunches(machine, home)
	currentDirectory, _ := os.Getwd() // on error, only the settings of home apply
	for _, directory := range append(listProjectDirectories(ctx, home), currentDirectory, "") {
		for _, variable := range slices.Compact([]string{"", machine.Getenv(runtimeVariable)}) {
			launches = append(launches, launchContext{home: home, directory: directory, variable: variable})
		}
	}
	directories := []string{home}
	for _, launch := range launches {
		directory, _ := launch.findRuntimeDirectory(machine, func(string, error) {}) // invalid settings configure nothing
		if filepath.IsAbs(directory) {
			directories = append(directories, directory)
		}
	}
	return disk.DeduplicatePaths(directories...)
}

// listRegisteredLaunches returns the contexts of the live and the killed sessions. ListSessions reports an unreadable record.
func listRegisteredLaunches(machine *sources.Machine, home string) []launchContext {
	var launches []launchContext
	names, _ := disk.ListNames(filepath.Join(home, registryDirectory))
	for _, name := range names {
		_, isRecord := parseRecordName(name)
		if !isRecord {
			continue
		}
		entry, err := readRecord(filepath.Join(home, registryDirectory, name))
		if err != nil {
			continue
		}
		launch := launchContext{home: home, directory: entry.Cwd, variable: machine.Getenv(runtimeVariable)}
		host, err := entry.findHost(machine.Processes)
		if err == nil {
			launch.variable = readRuntimeVariable(machine, host.PID)
		}
		launches = append(launches, launch)
	}
	return launches
}

// listProjectDirectories returns the working directory of each project with a transcript in home. listChatFiles reports errors.
func listProjectDirectories(ctx context.Context, home string) []string {
	var directories []string
	projects, _ := disk.ListNames(filepath.Join(home, projectsDirectory))
	for _, project := range projects {
		if ctx.Err() != nil {
			break
		}
		chats := filepath.Join(home, projectsDirectory, project, chatsDirectory)
		names, _ := disk.ListNames(chats)
		index := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, transcriptSuffix) })
		if index >= 0 {
			directories = append(directories, readTranscriptRecord(filepath.Join(chats, names[index])).Cwd)
		}
	}
	return directories
}
