package config

import (
	"errors"
	"path/filepath"

	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/opencode/internal/variant"
)

// Preferences is the store of the Agents View plugin. The values are session IDs.
type Preferences struct {
	Pinned []string `json:"pinned"`
	Hidden []string `json:"hidden"`
}

// ReadPreferences merges the stores of all state directories, and records failures in result.
func ReadPreferences(machine *sources.Machine, result *sources.Result) Preferences {
	var merged Preferences
	for _, path := range variant.OpenCode().ListTUIPaths(machine, "plugin.agents.view.preferences.json") {
		file, err := disk.RetryPartialWrite(path, func() (file Preferences, err error) {
			err = jsondoc.DecodeFile(path, &file)
			return file, err
		})
		switch {
		case err == nil, disk.IsNotExist(err):
		case errors.Is(err, report.Malformed):
			result.Warn(path, err) // the plugin also ignores a malformed file
		default:
			result.Fail(path, err) // it may pin a session that is older than the time range
		}
		merged.Pinned = append(merged.Pinned, file.Pinned...)
		merged.Hidden = append(merged.Hidden, file.Hidden...)
	}
	return merged
}

// readCLIConfig returns the first existing cli.json, and the overlay from the environment.
func readCLIConfig(machine *sources.Machine) (path string, file, overlay gjson.Result, err error) {
	// OpenCode ignores a malformed overlay.
	overlay, _ = jsondoc.ParseConfig([]byte(machine.Getenv("OPENCODE_CLI_CONFIG_CONTENT")))
	for _, dir := range variant.OpenCode().ListConfigDirectories(machine) {
		path = filepath.Join(dir, "cli.json")
		file, err = sources.ReadConfig(path)
		if err != nil || file.Exists() {
			break
		}
	}
	return path, file, overlay, err
}

// ReadAuto returns the global auto-accept setting of V2. It does not reflect the --auto flag of a client.
func ReadAuto(machine *sources.Machine, log *sources.Log) report.Auto {
	const key = "session.permissions"
	path, file, overlay, err := readCLIConfig(machine)
	setting := overlay.Get(key)
	if !setting.Exists() {
		setting = file.Get(key)
	}
	isUnset := !setting.Exists() && err == nil
	switch {
	case setting.Str == "autoaccept":
		return report.AutoOn
	case setting.Str == "prompt", isUnset:
		return report.AutoOff
	}
	log.AddNote(path, report.AutoUnreadable)
	return report.AutoUnknown
}
