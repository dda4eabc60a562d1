package qwen

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf16"

	"agentsview/sources/internal/disk"
)

// The suffixes of a session's files in the chats directory of its project.
const (
	transcriptSuffix = ".jsonl"
	telemetrySuffix  = ".telemetry.json"
	titleSuffix      = ".title.json"
	runtimeSuffix    = ".runtime.json"
)

const (
	projectsDirectory  = "projects"
	chatsDirectory     = "chats"
	subagentsDirectory = "subagents"
	settingsFile       = "settings.json"
	runtimeVariable    = "QWEN_RUNTIME_DIR"
)

// getProjectPath returns the path from which Qwen Code derives the names of a project's directories.
func (r *record) getProjectPath() string {
	path := cmp.Or(r.ProjectRoot, r.Cwd)
	if runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}

// encodeDirectoryName replaces each UTF-16 code unit other than an ASCII letter or digit with "-", as JavaScript does.
func encodeDirectoryName(path string) string {
	var directory strings.Builder
	for _, r := range path {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			directory.WriteRune(r)
		default:
			directory.WriteString(strings.Repeat("-", utf16.RuneLen(r)))
		}
	}
	return directory.String()
}

func (s *session) getProjectDirectory() string {
	return filepath.Join(s.runtimeDirectory, projectsDirectory, encodeDirectoryName(s.record.getProjectPath()))
}

func (s *session) getChatPath(suffix string) string {
	if s.endedPath != "" {
		return strings.TrimSuffix(s.endedPath, transcriptSuffix) + suffix
	}
	return filepath.Join(s.getProjectDirectory(), chatsDirectory, s.record.SessionID+suffix)
}

func (s *session) getShellDirectory() string {
	hash := sha256.Sum256([]byte(s.record.getProjectPath()))
	return filepath.Join(s.runtimeDirectory, "tmp", hex.EncodeToString(hash[:]), "background-shells", s.record.SessionID)
}

// getSystemSettingsPath returns the file that overrides the user and project settings.
func getSystemSettingsPath() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/QwenCode/" + settingsFile
	case "windows":
		return `C:\ProgramData\qwen-code\` + settingsFile
	}
	return "/etc/qwen-code/" + settingsFile
}

// listSettingsPaths returns the settings files in order of increasing precedence.
func listSettingsPaths(home, directory string) []string {
	return disk.DeduplicatePaths(disk.JoinPath(home, settingsFile), disk.JoinPath(directory, ".qwen/"+settingsFile), getSystemSettingsPath())
}
