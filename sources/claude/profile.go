package claude

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/internal/disk"
)

// A profile is one configuration directory, with its own sessions and supervisor.
type profile struct {
	home     string
	machine  *sources.Machine
	query    sources.Query
	result   *sources.Result // used only by ListSessions
	log      *sources.Log    // of the current phase
	registry registry
	scanner  projectScanner

	// These fields are loaded on first use.
	cachedRoster    *roster
	cachedNamespace *string
	attachments     map[string][]report.Client // by job ID
	attachmentsErr  error
	teams           map[string]team // by the conversation ID of the lead
	pullRequests    map[string]cachedPullRequest
}

// A fileError is an error that could change a state, with the path to report.
type fileError struct {
	path string
	err  error
}

func (p *profile) joinPath(names ...string) string {
	return filepath.Join(p.home, filepath.Join(names...))
}

// listNames is Result.ListNames, except that a dangling symbolic link is also a failure.
func (p *profile) listNames(directory string) ([]string, error) {
	names, err := p.result.ListNames(directory)
	if !disk.IsNotExist(err) {
		return names, err
	}
	err = disk.CheckExists(directory)
	if err != nil && !disk.IsNotExist(err) {
		p.result.Fail(directory, err)
	}
	return nil, err
}

// isBeforeTimeRange returns false if stat fails, so that the subsequent read reports the error.
func (p *profile) isBeforeTimeRange(path string) bool {
	if p.query.TimeRange.All {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && !p.query.TimeRange.IncludesTime(info.ModTime())
}

func (p *profile) addSkippedNote(directory string, cause report.Finding, count int) {
	if count > 0 {
		p.result.AddCountNote(directory, cause, count)
	}
}

// warnUnlessMissing records a problem for an optional file. err may be nil.
func (p *profile) warnUnlessMissing(path string, err error) {
	if err != nil && !disk.IsNotExist(err) {
		p.log.Warn(path, err)
	}
}

// listSessions adds each session of the profile to p.result and to listed.
func (p *profile) listSessions(ctx context.Context, listed map[sessionKey]listedSession) {
	p.readRegistry()
	inputs := p.joinSessionsAndJobs()
	p.addSupervisorPID()
	for i := range inputs {
		inputs[i].conversation = p.newConversation(&inputs[i])
		p.scanner.addTarget(inputs[i].conversation)
	}
	p.result.Sessions = slices.Grow(p.result.Sessions, len(inputs))
	for i := range inputs {
		err := ctx.Err()
		if err != nil {
			p.result.Fail(p.home, err)
			return
		}
		observation := p.addObservation(&inputs[i])
		listed[newSessionKey(observation)] = listedSession{p, &inputs[i]}
	}
}

func (p *profile) joinSessionsAndJobs() []sessionInput {
	var inputs []sessionInput
	workers := map[string]*session{} // by job ID
	inTerminal := map[string]bool{}  // by conversation ID
	for i := range p.registry.sessions {
		s := &p.registry.sessions[i]
		if s.JobID != "" {
			workers[s.JobID] = s
			continue
		}
		inputs = append(inputs, sessionInput{session: s})
		if s.livenessErr == nil {
			inTerminal[s.SessionID] = true
		}
	}

	list := p.readJobs(workers)
	for i := range list.jobs {
		j := &list.jobs[i]
		worker := workers[j.id]
		delete(workers, j.id)
		wasResumedInTerminal := worker == nil && inTerminal[j.conversationID()]
		if !wasResumedInTerminal {
			inputs = append(inputs, sessionInput{session: worker, job: j})
		}
	}
	for i := range p.registry.sessions {
		s := &p.registry.sessions[i]
		hasNoJobFile := workers[s.JobID] == s
		if !hasNoJobFile {
			continue
		}
		jobErr := cmp.Or(list.listErr, list.fileErrors[s.JobID])
		isUnmarkedSpare := jobErr == nil && s.isIdle()
		if isUnmarkedSpare {
			p.addAuxiliaryPID(s.localPID)
			continue
		}
		inputs = append(inputs, sessionInput{session: s, jobErr: jobErr})
	}
	return inputs
}
