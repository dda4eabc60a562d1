package claude

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/sources/internal/disk"
)

const maxSubagents = 10_000

// loadSubagents lists the subagents, the agents of workflows and the teammates.
// They do not affect the state, because the session's status already includes them.
func (l *detailsLoader) loadSubagents(transcriptPath string) {
	if transcriptPath != "" {
		directory := filepath.Join(strings.TrimSuffix(transcriptPath, transcriptExtension), "subagents")
		l.loadSubagentDirectory(directory)
		runNames, err := disk.ListNames(filepath.Join(directory, "workflows"))
		l.warnTranscriptError(err)
		for _, runName := range runNames {
			l.loadSubagentDirectory(filepath.Join(directory, "workflows", runName))
		}
	}
	for _, member := range l.findTeam(l.input.conversation.id).paneMembers {
		subagent := report.Subagent{Agent: redact.NewName(member.AgentType), State: report.Done}
		if member.isWorking() {
			subagent.State = report.Working
		}
		l.details.Subagents = append(l.details.Subagents, subagent)
	}
}

func (l *detailsLoader) loadSubagentDirectory(directory string) {
	names, err := disk.ListNames(directory)
	l.warnTranscriptError(err)
	for _, fileName := range names {
		stem, isMeta := strings.CutSuffix(fileName, ".meta.json")
		if !isMeta {
			continue
		}
		if len(l.details.Subagents) == maxSubagents {
			l.warnTranscriptError(report.TooLarge)
			return
		}
		transcriptPath := filepath.Join(directory, stem+transcriptExtension)
		subagent := l.readSubagent(filepath.Join(directory, fileName), transcriptPath)
		l.details.Subagents = append(l.details.Subagents, subagent)
		if subagent.State == report.Working && isSubagentRequest(l.details) {
			tail := l.readTail(tailReader{isSubagent: true}, transcriptPath, "subagent tail")
			l.details.Activity.Permission = cmp.Or(tail.pendingCall, l.details.Activity.Permission)
		}
	}
}

func (l *detailsLoader) readSubagent(metaPath, transcriptPath string) report.Subagent {
	meta, err := l.machine.Cache.Load(metaPath, "subagent", func() (subagentMeta, error) {
		return decodeRewrittenFile[subagentMeta](metaPath)
	})
	l.warnTranscriptError(err)
	subagent := report.Subagent{Agent: redact.NewName(meta.AgentType)}
	canRun := l.observation.Alive && l.isInTurn()
	switch {
	case meta.Finished || !canRun:
		subagent.State = report.Done
	case err != nil:
		subagent.State = report.Unknown
	default:
		subagent.State = l.readSubagentState(transcriptPath)
	}
	return subagent
}

// readSubagentState reads the subagent's transcript, because an idle teammate is not marked as finished.
func (p *profile) readSubagentState(transcriptPath string) report.State {
	last, err := scanOutcome(p.machine, transcriptPath, time.Time{}, targetSubagentStep)
	p.warnTranscriptError(err)
	switch {
	case err != nil && !disk.IsNotExist(err):
		return report.Unknown
	case last.isTurnComplete():
		return report.Done
	}
	return report.Working
}

// isSubagentRequest reports whether a session awaits permission while its only pending call, if any, runs a subagent.
func isSubagentRequest(details *report.Details) bool {
	mayRunSubagent := slices.Contains([]string{"", "Agent", "Task"}, details.Activity.Permission.Tool.String())
	return mayRunSubagent && details.Reason == report.ForPermission
}

// A team lists the teammates that run in their own panes and write no session record.
// Teammates that run in the lead's process are in its subagents directory.
type team struct {
	paneMembers []teamMember
	modTime     time.Time
}

// findTeam returns an empty team if the conversation is not a lead.
func (p *profile) findTeam(conversationID string) team {
	if p.teams == nil {
		p.readTeams()
	}
	return p.teams[conversationID]
}

func (p *profile) readTeams() {
	p.teams = map[string]team{}
	directory := p.joinPath("teams")
	names, err := disk.ListNames(directory)
	p.warnUnlessMissing(directory, err)
	for _, teamName := range names {
		path := p.joinPath("teams", teamName, "config.json")
		file, err := decodeRewrittenFile[teamFile](path)
		p.warnUnlessMissing(path, err)
		paneMembers := slices.DeleteFunc(file.Members, teamMember.isInProcess)
		if err == nil && len(paneMembers) > 0 {
			p.teams[file.LeadSessionID] = team{paneMembers, disk.ModTime(path)}
		}
	}
}

func (m teamMember) isInProcess() bool { return m.Backend == "" || m.Backend == "in-process" }

func (m teamMember) isWorking() bool { return m.IsActive == nil || *m.IsActive }

func (t team) isActive() bool { return slices.ContainsFunc(t.paneMembers, teamMember.isWorking) }
