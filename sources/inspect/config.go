package inspect

import (
	"github.com/tidwall/gjson"

	"agentsview/report"
	"agentsview/report/harness"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

// FailUnlessMissing calls Fail unless err is nil or reports a missing file.
func (in *Inspection) FailUnlessMissing(path string, err error, sections ...harness.SectionKey) {
	if err != nil && !disk.IsNotExist(err) {
		in.Fail(path, err, sections...)
	}
}

// FailTranscript is FailUnlessMissing for the session's transcript. Agents create it at the first
// prompt, so a missing transcript marks sections as partial unless the session may have had no prompt.
func (in *Inspection) FailTranscript(path string, err error, sections ...harness.SectionKey) {
	in.FailUnlessMissing(path, err, sections...)
	mayBeUnprompted := in.Observation.State == report.Idle || in.Observation.Reason == report.ForDialog
	if disk.IsNotExist(err) && !mayBeUnprompted {
		in.MarkPartial(harness.NoTranscript, sections...)
	}
}

// ReadConfig reads an optional configuration file if any of sections is requested.
// An unreadable or malformed file marks sections as partial.
func (in *Inspection) ReadConfig(path string, sections ...harness.SectionKey) gjson.Result {
	if !in.IsRequested(sections...) {
		return gjson.Result{}
	}
	config, err := jsondoc.ReadConfig(path)
	in.FailUnlessMissing(path, err, sections...)
	return config
}

// DecodeConfig decodes the result of in.ReadConfig into a T.
func DecodeConfig[T any](in *Inspection, path string, sections ...harness.SectionKey) T {
	var record T
	config := in.ReadConfig(path, sections...)
	if config.Exists() {
		err := jsondoc.Decode([]byte(config.Raw), &record)
		in.FailUnlessMissing(path, err, sections...)
	}
	return record
}

// A HookTable maps event names to hooks, in a format that several agents share.
type HookTable = jsondoc.Members[hookList]

// A hookList records only whether an event has hooks. Their commands are never stored.
type hookList struct{ hasHooks bool }

// UnmarshalJSON accepts any value, because a HookTable may also contain settings.
func (l *hookList) UnmarshalJSON(data []byte) error {
	list := gjson.ParseBytes(data)
	l.hasHooks = list.IsArray() && len(list.Array()) > 0
	return nil
}

// AddHooks lists the events that have hooks.
func (in *Inspection) AddHooks(table HookTable) {
	for _, event := range table {
		if event.Value.hasHooks {
			in.Section(harness.Hooks).Item(event.Name).Status = harness.ItemConfigured
		}
	}
}

// ReadHooksFile lists the events in a hooks.json.
func (in *Inspection) ReadHooksFile(path string) {
	type hooksFile struct {
		Hooks HookTable `json:"hooks"`
	}
	in.AddHooks(DecodeConfig[hooksFile](in, path, harness.Hooks).Hooks)
}

// Servers has a member for each MCP or language server. The values are discarded because they contain credentials.
type Servers = jsondoc.Members[jsondoc.Ignored]

// AddServers adds each server to the section as configured, named prefix plus its name.
func (in *Inspection) AddServers(key harness.SectionKey, prefix string, servers Servers) {
	for _, server := range servers {
		in.Section(key).Item(prefix + server.Name).Status = harness.ItemConfigured
	}
}

// ReadServersFile returns the servers in a .mcp.json.
func (in *Inspection) ReadServersFile(path string) Servers {
	type serversFile struct {
		Servers Servers `json:"mcpServers"`
	}
	return DecodeConfig[serversFile](in, path, harness.MCP).Servers
}
