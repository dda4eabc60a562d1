// Package gemini reads the process table and Gemini CLI's transcripts and prompt logs.
//
// No file records which process runs a session, so a process is matched to a transcript by
// working directory and start time, and every state is inferred. Two processes that start together
// in one directory can be swapped. A session without a process has ended: Gemini records neither
// an exit nor a crash. Windows does not report process arguments, so no session can be listed there.
//
// Releases up to 0.61 record a tool call only when it ends, so a reply may hide a pending call.
// Gemini records neither permission requests, which are inferred, nor the size of the context
// window. Its usage-limit dialog appears as Working, and its directory-trust dialog as Idle.
package gemini

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources"
	"agentsview/sources/inspect"
	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
	"agentsview/sources/internal/jsonl"
	"agentsview/sources/internal/transcript"
)

const (
	agentName     = "gemini"
	homeDirectory = ".gemini"
	homeVariable  = "GEMINI_CLI_HOME"

	projectsFileName = "projects.json"
)

type agent struct{}

var _ inspect.Inspector = agent{}

// Agent returns Gemini CLI.
func Agent() sources.Agent { return agent{} }

func (agent) Info() sources.AgentInfo {
	return sources.AgentInfo{
		Name:               agentName,
		Label:              "Gemini CLI",
		Homes:              sources.Homes{Default: homeDirectory, Variable: homeVariable, VariableSubpath: homeDirectory},
		WatchedPaths:       []string{projectsFileName, "tmp"},
		MatchProcess:       isGeminiProcess,
		UtilityCommands:    slices.Concat(subcommands, utilityOptions),
		ParseTitle:         parseTerminalTitle,
		TitleShowsRequests: true,
		RecordsCommands:    true,
		OpenCommands:       []sources.OpenCommand{{agentName, "--resume", sources.IDPlaceholder}},
	}
}

func (agent) NewReader(machine *sources.Machine, homes []string) sources.Reader {
	return &reader{machine: machine, homes: homes, projects: map[string]projectsFile{}, stateInputs: map[sessionKey]stateInput{}}
}

type reader struct {
	machine     *sources.Machine
	homes       []string
	result      sources.Result
	projects    map[string]projectsFile   // by runtime directory, loaded on first use
	stateInputs map[sessionKey]stateInput // of the readable sessions, for LoadDetails

	isLiveByShortID    map[string]bool
	unmatchedProcesses []*sessionProcess // any recent transcript in their directory may be live
}

// A projectsFile maps each working directory to the name of its directory under tmp.
type projectsFile struct {
	Slugs map[string]string `json:"projects"`
}

// A projectKey identifies a working directory within one home.
type projectKey struct{ home, runtimeDirectory, directory string }

func (r *reader) ListSessions(ctx context.Context, _ sources.Query) sources.Result {
	r.result.Installed = true
	r.isLiveByShortID = map[string]bool{}
	var keys []projectKey
	processesByProject := map[projectKey][]*sessionProcess{}
	countByHome := map[string]int{}
	for _, process := range r.listSessionProcesses() {
		key := process.projectKey
		if processesByProject[key] == nil {
			keys = append(keys, key)
		}
		processesByProject[key] = append(processesByProject[key], process)
		countByHome[process.home]++
	}
	for _, key := range keys {
		processes := processesByProject[key]
		oldest := processes[len(processes)-1]
		project := r.openProject(ctx, key, oldest.startTime)
		if project.err == nil && !project.hasKnownLayout {
			continue // the monitor reports the processes as unsupported
		}
		for i, match := range project.matchSessions(processes) {
			r.addSession(processes[i], match)
		}
	}
	for _, home := range r.homes {
		r.result.AddCountNote(home, report.LiveSessions, countByHome[home])
	}
	return r.result
}

func (*reader) Close() error { return nil }

// findProjectDirectory returns the directory that holds the records of key, or "" if there is none.
func (r *reader) findProjectDirectory(key projectKey) (string, error) {
	if key.home == "" || key.directory == "" {
		return "", nil
	}
	projects, isRead := r.projects[key.runtimeDirectory]
	if !isRead {
		path := filepath.Join(key.runtimeDirectory, projectsFileName)
		err := jsondoc.DecodeFile(path, &projects)
		if err != nil && !disk.IsNotExist(err) {
			r.result.Fail(path, err)
			return "", err
		}
		r.projects[key.runtimeDirectory] = projects
	}
	slug := projects.Slugs[key.directory]
	if !filepath.IsLocal(slug) {
		return "", nil
	}
	return filepath.Join(key.runtimeDirectory, "tmp", slug), nil
}

// Details beyond these limits are omitted without an error.
const (
	summaryBytes     = 256 << 10 // from the end of a transcript
	firstPromptBytes = 128 << 10 // from its start
)

// A sessionKey identifies a listed session. Two processes can resume the same transcript.
type sessionKey struct {
	transcriptPath string
	pid            int
}

func newSessionKey(session *report.Observation) sessionKey {
	return sessionKey{session.Record.File, session.PID}
}

func (r *reader) LoadDetails(ctx context.Context, sessions []report.Observation, fields sources.Fields) sources.DetailsResult {
	return sources.CollectDetails(ctx, sessions, func(session *report.Observation) report.Details {
		return r.loadSessionDetails(session, fields)
	})
}

// loadSessionDetails ignores read errors, because ListSessions has reported those of the same file.
func (r *reader) loadSessionDetails(session *report.Observation, fields sources.Fields) report.Details {
	var details report.Details
	path := session.Record.File
	isRoot := session.Parent == ""
	input, isReadable := r.stateInputs[newSessionKey(session)]
	if fields.Has(sources.FieldActivity|sources.FieldUsage) && isRoot && isReadable {
		variant := "summary " + strconv.FormatBool(session.Alive)
		details, _ = r.machine.Cache.Load(path, variant, func() (report.Details, error) { return readSummary(path, session.Alive) })
	}
	if fields.Has(sources.FieldTitle) && isRoot && path != "" {
		details.Title, _ = r.machine.Cache.Load(path, "title", func() (redact.Text, error) { return readSessionTitle(path) })
	}
	if fields.Has(sources.FieldActivity) && isReadable {
		input.fillActivity(&details.Activity, session.Reason)
	}
	return details
}

// fillActivity sets every field except Reply. The reason is the final one, after an ambiguity was resolved.
func (in *stateInput) fillActivity(activity *report.Activity, reason report.Reason) {
	t := &in.turn
	questionIndex := slices.IndexFunc(t.pendingCalls, toolCall.isQuestion)
	switch {
	case reason == report.ForQuestion && questionIndex >= 0:
		question := t.pendingCalls[questionIndex]
		activity.PlanReady = question.name() == planTool
		activity.Question, activity.Choices = transcript.ParseQuestion(question.Get("args"))
	case t.phase == calling && len(t.pendingCalls) == 0: // the call is not recorded
	case t.phase == calling && reason == report.ForPermission:
		activity.Permission = t.pendingCalls[0].describeUse()
	case t.phase == calling:
		activity.Running = t.pendingCalls[0].describeUse()
	case t.phase == failed:
		activity.Failure = t.errorRecord.classifyFailure()
	}
	for _, script := range in.shells.backgroundScripts {
		_, rest, _ := strings.Cut(script, "' EXIT\n") // strips the wrapper script
		command, _, _ := strings.Cut(rest, "\n)\n__code=")
		activity.Shells = append(activity.Shells, redact.SummarizeCommand(command))
	}
}

// readSessionTitle returns the summary that a later Gemini process wrote, or else the first prompt, like Gemini's session list.
func readSessionTitle(path string) (redact.Text, error) {
	summary := ""
	_ = jsonl.BackwardScan{Budget: summaryBytes, CanSkip: isMessage}.Run(path, func(line string) bool {
		if strings.HasPrefix(line, setPrefix) {
			summary = record(line).get("$set.summary").Str
		}
		return summary == ""
	})
	if summary != "" {
		return redact.NewText(summary), nil
	}
	head, err := disk.ReadHead(path, firstPromptBytes)
	for line := range strings.Lines(string(head)) {
		r := record(line)
		if r.kind() == userPrompt {
			// For a command or a prompt that references files, content includes the expanded text.
			return redact.NewText(cmp.Or(r.getText("displayContent"), r.getText("content"))), nil
		}
	}
	return redact.Text{}, err
}

// readSummary returns the last reply of the current turn, the model and the context size.
func readSummary(path string, isAlive bool) (report.Details, error) {
	var builder transcript.DetailsBuilder
	err := jsonl.ScanTail(path, summaryBytes, isToolResults, func(line string) bool {
		r := record(line)
		switch r.kind() {
		case userPrompt:
			builder.CloseReply()
		case resumeMarker:
			if isAlive {
				builder.CloseReply()
			}
		case reply, toolCalls, unrecordedCalls:
			builder.AddReply(r.getText("content"))
			builder.AddModel(r.get("model").Str)
			builder.AddContextTokens(r.get("tokens.input").Int())
		default:
		}
		return !builder.IsComplete()
	})
	return builder.Details(), err
}
