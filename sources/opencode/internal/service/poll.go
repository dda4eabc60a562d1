package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"agentsview/report"
	"agentsview/sources/deadline"
)

// A Poll fetches the turns, requests and shells of one service while the database is being read.
// The service responds slowly while it loads a new directory, which can cause a timeout on a busy machine.
type Poll struct {
	*Client
	sessionDirectories chan map[string]string // receives the argument of the first Wait
	done               chan struct{}

	// The remaining fields may be read after Wait has returned.

	Err           error                 // the first error
	HasActiveList bool                  // the active sessions were received
	States        map[string]*LiveState // by session ID
	hasLoadedList bool                  // the loaded directories were received
	directories   []string              // those that were queried
	failedQueries []directoryQuery

	knownDirectories map[string]string // the argument of the first Wait
}

type directoryQuery struct{ route, directory string }

// A LiveState is the in-memory state of one session in a service.
type LiveState struct {
	IsActive    bool
	Forms       []Form
	Permissions []Permission
	Shells      []Shell
	IsListed    bool // set by the caller once it has reported the session
}

// StartPoll starts to query a service in the background. The caller must call Close.
func StartPoll(ctx context.Context, registration Registration) *Poll {
	p := &Poll{
		Client:             NewClient(ctx, registration),
		sessionDirectories: make(chan map[string]string, 1),
		done:               make(chan struct{}),
		States:             map[string]*LiveState{},
	}
	// Sending here lets the service start before the goroutine is scheduled.
	p.Err = p.Send(LoadedRoute, activeRoute)
	if p.Err != nil {
		close(p.done)
		return p
	}
	go func() {
		defer close(p.done)
		err := deadline.RecoverPanic(p.run)
		if err != nil {
			p.recordError(err)
			p.HasActiveList = false
		}
	}()
	return p
}

// Wait blocks until the poll is complete. sessionDirectories, which maps
// session IDs to directories and may be nil, reduces the number of requests.
func (p *Poll) Wait(sessionDirectories map[string]string) {
	select {
	case p.sessionDirectories <- sessionDirectories:
	default:
	}
	<-p.done
}

// Close waits for the poll and closes its connection.
func (p *Poll) Close() {
	p.Wait(nil)
	p.Client.Close()
}

// ListUnlistedIDs returns the sorted keys of p.States for which IsListed is false.
func (p *Poll) ListUnlistedIDs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.States)), func(id string) bool { return p.States[id].IsListed })
}

func (p *Poll) recordError(err error) { p.Err = cmp.Or(p.Err, err) }

func (p *Poll) ensureState(sessionID string) *LiveState {
	if p.States[sessionID] == nil {
		p.States[sessionID] = &LiveState{}
	}
	return p.States[sessionID]
}

// run returns only an error that invalidates the entire poll, and passes the others to recordError.
func (p *Poll) run() error {
	loaded, err := p.ReceiveLoadedDirectories()
	// LoadedRoute is a debug route, which a release may remove.
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	p.recordError(err)
	p.hasLoadedList = err == nil
	p.directories = loaded

	// Forms and shells outlive a turn, so any directory may have them. Sending early keeps the pipeline full.
	queries := p.sendQueries(p.directories, FormRoute, ShellRoute)
	activeIDs, err := p.receiveActiveIDs()
	if err != nil {
		return err
	}
	p.knownDirectories = <-p.sessionDirectories
	activeDirectories, isComplete := lookupDirectories(activeIDs, p.knownDirectories)
	if !p.hasLoadedList {
		p.directories = activeDirectories // a turn keeps its directory loaded
		queries = p.sendQueries(activeDirectories, FormRoute, ShellRoute)
	}
	// Permission requests exist only during a turn.
	permissionDirectories := p.directories
	isUnloaded := func(directory string) bool { return !slices.Contains(p.directories, directory) }
	if isComplete && !slices.ContainsFunc(activeDirectories, isUnloaded) {
		permissionDirectories = activeDirectories
	}
	queries = append(queries, p.sendQueries(permissionDirectories, PermissionRoute)...)

	legacyDirectories := p.receiveResponses(queries)
	p.receiveResponses(p.sendQueries(legacyDirectories, LegacyFormRoute))
	return nil
}

func (p *Poll) sendQueries(directories []string, routes ...string) []directoryQuery {
	var queries []directoryQuery
	for _, route := range routes {
		for _, directory := range directories {
			queries = append(queries, directoryQuery{route, directory})
			p.enqueue(BuildDirectoryTarget(route, directory))
		}
	}
	_ = p.flush() // after a failure, receiving each response fails too
	return queries
}

// receiveResponses returns the directories for which FormRoute was not found.
func (p *Poll) receiveResponses(queries []directoryQuery) (legacyDirectories []string) {
	for _, query := range queries {
		var err error
		switch query.route {
		case PermissionRoute:
			err = p.receivePermissions()
		case ShellRoute:
			err = p.receiveShells()
		default:
			err = p.receiveForms()
		}
		switch {
		case err == nil, errors.Is(err, errDirectoryDeleted):
		case query.route == FormRoute && errors.Is(err, ErrNotFound):
			legacyDirectories = append(legacyDirectories, query.directory)
		default:
			p.recordError(err)
			p.failedQueries = append(p.failedQueries, query)
		}
	}
	return legacyDirectories
}

func (p *Poll) receiveActiveIDs() ([]string, error) {
	active, err := p.receiveJSON[activeResponse]()
	if err != nil {
		return nil, err
	}
	if active.Data == nil {
		return nil, report.Malformed
	}
	for id := range active.Data {
		p.ensureState(id).IsActive = true
	}
	p.HasActiveList = true
	return slices.Collect(maps.Keys(active.Data)), nil
}

// lookupDirectories returns the distinct directories of ids, and whether every ID has one.
func lookupDirectories(ids []string, directoryByID map[string]string) (directories []string, isComplete bool) {
	for _, id := range ids {
		if directoryByID[id] != "" {
			directories = append(directories, directoryByID[id])
		}
	}
	isComplete = len(directories) == len(ids)
	slices.Sort(directories)
	return slices.Compact(directories), isComplete
}

func (p *Poll) receiveForms() error {
	list, err := p.receiveList[Form]()
	for _, form := range list.Data {
		switch form.SessionID {
		case "":
			err = report.Malformed
		case globalSessionID:
		default:
			state := p.ensureState(form.SessionID)
			state.Forms = append(state.Forms, form)
		}
	}
	return err
}

func (p *Poll) receivePermissions() error {
	list, err := p.receiveList[Permission]()
	for _, permission := range list.Data {
		if permission.SessionID == "" {
			err = report.Malformed
			continue
		}
		state := p.ensureState(permission.SessionID)
		state.Permissions = append(state.Permissions, permission)
	}
	return err
}

func (p *Poll) receiveShells() error {
	list, err := p.receiveList[Shell]()
	for _, shell := range list.Data {
		if shell.Status == "" {
			err = report.Malformed
		}
		if shell.Status == "running" && shell.Metadata.SessionID != "" {
			state := p.ensureState(shell.Metadata.SessionID)
			state.Shells = append(state.Shells, shell)
		}
	}
	return err
}

// IsConclusive reports whether every query succeeded that could change the state of a session in directory.
func (p *Poll) IsConclusive(directory string, state *LiveState) bool {
	wasQueried := slices.Contains(p.directories, directory)
	switch {
	case len(state.Forms) > 0:
		return true
	case !p.HasActiveList, !wasQueried && !p.hasLoadedList:
		return false
	}
	// A turn keeps its directory loaded, so the service must list it under an equivalent path.
	hasPathAlias := state.IsActive && !wasQueried
	return !slices.ContainsFunc(p.failedQueries, func(query directoryQuery) bool {
		mayIncludeSession := hasPathAlias || query.directory == directory
		return mayIncludeSession && state.dependsOnRoute(query.route)
	})
}

// dependsOnRoute reports whether the response to route could take precedence over s.
func (s *LiveState) dependsOnRoute(route string) bool {
	switch route {
	case PermissionRoute:
		return s.IsActive && len(s.Permissions) == 0
	case ShellRoute:
		return !s.IsActive && len(s.Permissions) == 0
	}
	return true
}
