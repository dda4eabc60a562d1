package opencode

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	api "agentsview/sources/opencode/internal/service"
	"agentsview/sources/opencode/internal/variant"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/track"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

type responder = func(http.ResponseWriter, *http.Request) bool

func respondWith(status int, body string) responder {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

// restrictToRoute applies override to one route and directory. Other requests reach the mock service.
func restrictToRoute(route, directory string, override responder) responder {
	return func(w http.ResponseWriter, r *http.Request) bool {
		isMatch := r.URL.Path == route && r.URL.Query().Get("location[directory]") == directory
		return isMatch && override(w, r)
	}
}

func assertGapCoversAllSessions(t *testing.T, snapshot report.Snapshot) {
	t.Helper()
	if snapshot.IsKnownAbsent(&report.Session{ID: "ses_other", Source: redact.NewName(variant.OpenCodeName)}) {
		t.Error("no gap covers an unlisted session")
	}
}

func TestInvalidServiceResponseMakesAllSessionsUnreadable(t *testing.T) {
	declareOversizedBody := func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Length", strconv.Itoa(api.MaxBodyBytes+1))
		return true
	}
	for _, c := range []struct {
		name     string
		override responder
		expected report.ProblemKind
	}{
		{"wrong password", respondWith(401, ""), report.Unauthorized},
		{"no routes", respondWith(404, ""), report.Unsupported},
		{"redirect", respondWith(302, ""), report.Unsupported},
		{"starting", respondWith(503, `{"code":"service_starting"}`), report.Unavailable},
		{"web page", respondWith(200, "<html>"), report.Malformed},
		{"unexpected structure", respondWith(200, `{"items":[]}`), report.Malformed},
		{"null", respondWith(200, "null"), report.Malformed},
		{"oversized Content-Length", declareOversizedBody, report.TooLarge},
		{"oversized body", respondWith(200, strings.Repeat(" ", api.MaxBodyBytes+2*api.MaxHeaderBytes)), report.TooLarge},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := st.New(t)
			db := h.NewOpenCodeDB("opencode.db")
			db.AddV2(session{Title: "a", Claimed: true, Age: time.Minute})
			db.AddV2(session{Title: "b", Outcome: "succeeded"})
			h.StartOpenCodeService("app").Override = c.override
			snapshot := h.ReadSnapshot(Agent())
			h.AssertEqual(st.FormatRows(snapshot), "a: unknown/unread; b: unknown/unread; ! opencode "+string(c.expected))
			assertGapCoversAllSessions(t, snapshot)
		})
	}
}

func TestTimedOutPollIsInconclusive(t *testing.T) {
	h := st.New(t)
	h.StartOpenCodeService("app").Override = st.HangRequest
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	p := api.StartPoll(ctx, api.FindRegistrations(h.Machine(0), nil, &sources.Result{}).Live[0])
	p.Close()
	h.AssertEqual(string(report.KindOf(p.Err)), "timeout")
	if p.IsConclusive(h.Path("unloaded"), &api.LiveState{}) {
		t.Error("IsConclusive = true, expected false")
	}
}

func TestUnreachableServiceMakesAllSessionsUnreadable(t *testing.T) {
	h := st.New(t)
	h.NewOpenCodeDB("opencode.db").AddV2(session{Title: "t", Outcome: "succeeded"})
	service := h.StartOpenCodeService("app")
	service.Server.Close()
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: unknown/unread; ! opencode unavailable")
	for _, content := range []string{"", `{"url":"http://127.0`, "{}", service.Registration.With(st.Fields{"pid": "1"}).String()} {
		h.Write(st.RegistrationPath, content)
		snapshot := h.ReadSnapshot(Agent())
		h.AssertEqual(st.FormatRows(snapshot), "t: unknown/unread; ! opencode malformed")
		assertGapCoversAllSessions(t, snapshot)
	}
}

func TestFailedQueryAffectsOnlyDependentSessions(t *testing.T) {
	const known = "asks: awaiting/question Which?; cold: done; elsewhere: done; "
	for route, expected := range map[string]string{
		api.FormRoute:       "asks: unknown/unread; cold: done; elsewhere: done; rests: unknown/unread; root: unknown/unread; works: unknown/unread",
		api.PermissionRoute: known + "rests: done; root: done; works: unknown/unread",
		api.ShellRoute:      known + "rests: unknown/unread; root: unknown/unread; works: working",
	} {
		t.Run(route, func(t *testing.T) {
			h := st.New(t)
			db := h.NewOpenCodeDB("opencode.db")
			service := h.StartOpenCodeService("app", "web")
			service.AddQuestion(h.Path("app"), db.AddV2(session{Title: "asks"}), "Which?")
			service.Active = []string{db.AddV2(session{Title: "works", Claimed: true})}
			db.AddV2(session{Title: "rests", Outcome: "succeeded"})
			db.AddV2(session{Title: "elsewhere", Directory: "web", Outcome: "succeeded"})
			db.AddV2(session{Title: "cold", Directory: "cold", Outcome: "succeeded"})
			db.AddV2(session{Parent: db.AddV2(session{Title: "root", Directory: "web", Outcome: "succeeded"}), Outcome: "succeeded"})
			service.Override = restrictToRoute(route, h.Path("app"), respondWith(500, ""))
			snapshot := h.ReadSnapshot(Agent())
			h.AssertEqual(st.FormatRows(snapshot), expected+"; ! opencode unavailable")
			assertGapCoversAllSessions(t, snapshot)
			h.AssertEqual(strings.Join(service.UnexpectedRequests(), " "), "")
		})
	}
}

func TestMissingLoadedRouteLeavesOnlyActiveDirectoriesReadable(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	service := h.StartOpenCodeService("app", "web")
	service.Active = []string{db.AddV2(session{Title: "a", Claimed: true})}
	db.AddV2(session{Title: "b", Outcome: "succeeded"})
	db.AddV2(session{Title: "c", Directory: "web", Outcome: "succeeded"})
	service.Override = restrictToRoute(api.LoadedRoute, "", respondWith(404, ""))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "a: working; b: done; c: unknown/unread; ! opencode unsupported")
}

func TestDeletedDirectoryHasNoPendingRequests(t *testing.T) {
	h := st.New(t)
	h.NewOpenCodeDB("opencode.db").AddV2(session{Title: "t", Outcome: "succeeded"})
	h.StartOpenCodeService("app").Override = restrictToRoute(api.ShellRoute, h.Path("app"), respondWith(404, `{"_tag":"LocationNotFoundError"}`))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: done")
}

func TestCorruptV2MessagesAffectOnlyClaimedSessions(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	db.AddV2(session{Title: "a", Claimed: true, Age: time.Minute, Messages: messages(st.V2Reply())})
	db.AddV2(session{Title: "b", Outcome: "succeeded", Messages: messages(st.V2Reply())})
	for _, statement := range []string{`UPDATE session_message SET data='{"time":'`, "DROP TABLE session_message"} {
		db.MustExec(statement)
		h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "a: unknown/unread; b: done; ! opencode malformed")
	}
}

func newOpenCodeProcess(h *st.Home, pid int, args ...string) st.RecordedProcess {
	return st.RecordedProcess{
		PID: pid, Name: variant.OpenCodeName, Started: time.Now(),
		Arguments: append([]string{variant.OpenCodeName}, args...),
		Variables: []string{"HOME=" + h.Dir},
	}
}

func TestServiceInAnotherPIDNamespaceIsAlive(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	service := h.StartOpenCodeService("app")
	service.Active = []string{db.AddV2(session{Title: "t", Claimed: true, Age: time.Minute, Messages: messages(st.V2Reply())})}
	table := &st.Recording{PIDNamespace: "pid:[1]"}
	h.Processes = table
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: failed/crashed")

	table.Locks = []string{db.Path + "-shm"}
	holder := newOpenCodeProcess(h, 1)
	holder.Files = []st.RecordedFile{{FD: 3, Path: db.Path}}
	table.Processes = []st.RecordedProcess{holder}
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: failed/crashed")
	h.AssertEqual(strings.Join(service.Requests, " "), "")

	table.Processes = nil // an invisible process now holds the lock
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: working")
	service.Server.Close() // simulates another network namespace
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: unknown/unread; ! opencode unavailable")
	service.Unregister()
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: unknown/unread; ! opencode unsupported")
}

// A watcher reads a home repeatedly, like the watch command.
type watcher struct {
	home    *st.Home
	tracker *track.Tracker
}

func startWatcher(h *st.Home) watcher {
	f := watcher{h, track.NewTracker(time.Now())}
	f.readChanges()
	return f
}

func (f watcher) readChanges() string {
	var events []string
	for _, change := range f.tracker.Next(f.home.ReadSnapshot(Agent())).Changes {
		events = append(events, change.Session.Title.Redact(redact.Privacy{})+": "+change.Session.State.String())
	}
	slices.Sort(events)
	return strings.Join(events, "; ")
}

func newFormID(at time.Time) string { return fmt.Sprintf("frm_%09x001", at.UnixMilli()%(1<<36)) }

func TestSinceChangesOnlyForNewOccurrence(t *testing.T) {
	h := st.New(t)
	h.Now = time.Now()
	db := h.NewOpenCodeDB("opencode.db")
	service := h.StartOpenCodeService("app")
	awaitingID := db.AddV2(session{Title: "asks", Claimed: true, Age: time.Hour})
	service.Active = []string{awaitingID, db.AddV2(session{Title: "works", Claimed: true, Age: time.Hour})}
	service.RunShell(h.Path("app"), db.AddV2(session{Title: "serves", Outcome: "succeeded", Age: time.Hour}), "npm run dev")
	db.AddV2(session{Title: "ended", Outcome: "succeeded", Age: time.Hour})
	db.AddV2(session{Title: "new", Age: time.Hour})
	db.AddV2(session{Title: "crashed", Claimed: true, Age: time.Hour, Messages: messages(st.V2Reply())})
	setForm := func(at time.Time) {
		service.Lock()
		defer service.Unlock()
		service.Lists[api.FormRoute+h.Path("app")] = []st.Fields{{"id": newFormID(at), "sessionID": awaitingID}}
	}
	setForm(h.Now.Add(5 * time.Millisecond)) // after the clock was read
	watch := startWatcher(h)

	h.Now = h.Now.Add(time.Minute + 333*time.Microsecond)
	db.MustExec("UPDATE session_v2 SET time_updated=?", h.Now.UnixMilli())
	h.AssertEqual(watch.readChanges(), "")

	setForm(h.Now)
	db.MustExec("UPDATE session_v2 SET time_idle=? WHERE title='ended'", h.Now.UnixMilli())
	h.AssertEqual(watch.readChanges(), "asks: awaiting; ended: done")
}

// The steps are those of `opencode service restart` in 2.2.5.
func TestServiceRestartProducesNoChange(t *testing.T) {
	h := st.New(t)
	h.Now = time.Now()
	db := h.NewOpenCodeDB("opencode.db")
	service := h.StartOpenCodeService("app")
	running := func(s session) string {
		s.Claimed = true
		s.Age = time.Minute
		s.Messages = messages(st.V2Reply())
		return db.AddV2(s)
	}
	root := db.AddV2(session{Title: "delegated", Outcome: "succeeded", Age: time.Minute})
	turns := []string{running(session{Title: "works"}), running(session{Parent: root})}
	service.Active = turns
	service.Process.PID = 7
	service.Register(h.Now.Add(-time.Hour))
	table := &st.Recording{Processes: []st.RecordedProcess{newOpenCodeProcess(h, 7, "serve", "--service")}}
	h.Processes = table
	watch := startWatcher(h)
	step := func(elapsed time.Duration, override responder, active []string) string {
		service.Lock()
		service.Override = override
		service.Active = active
		service.Unlock()
		h.Now = h.Now.Add(elapsed)
		return watch.readChanges()
	}

	h.AssertEqual(step(time.Second, respondWith(503, ""), nil), "")
	db.MustExec("UPDATE session_message SET data=json_set(data,'$.error.type','aborted','$.time.completed',?)", h.Now.UnixMilli())
	service.Unregister()
	table.Processes = nil
	h.AssertEqual(step(time.Second, nil, nil), "")
	lateTracker := track.NewTracker(h.Now)
	for _, s := range lateTracker.Next(h.ReadSnapshot(Agent())).Sessions {
		if !s.Stale {
			t.Errorf("%s is %s and not stale in a tracker that starts during the restart", s.ID, s.State)
		}
	}

	table.Processes = []st.RecordedProcess{newOpenCodeProcess(h, 7, "serve", "--service")}
	h.AssertEqual(step(2*report.DebounceInterval, nil, nil), "")
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "delegated: unknown/unread; works: unknown/unread; ! opencode unavailable")

	service.Register(h.Now)
	h.AssertEqual(step(time.Second, nil, nil), "")
	db.MustExec("UPDATE session_v2 SET time_busy=?, resume_attempts=1 WHERE time_suspended IS NOT NULL", h.Now.UnixMilli())
	h.AssertEqual(step(time.Second, nil, turns), "")
	h.AssertEqual(step(time.Minute, nil, turns), "")
	if changes := lateTracker.Next(h.ReadSnapshot(Agent())).Changes; len(changes) > 0 {
		t.Errorf("a tracker that started during the restart reports %d changes, expected 0", len(changes))
	}

	// If the service does not return, the states are reported after the debounce interval.
	db.MustExec("DELETE FROM session_message")
	table.Processes = nil
	h.AssertEqual(step(time.Second, nil, nil), "")
	h.AssertEqual(step(report.DebounceInterval, nil, nil), "delegated: done; works: failed")
}

func TestLegacyFormRouteIsUsedAsFallback(t *testing.T) {
	h := st.New(t)
	id := h.NewOpenCodeDB("opencode.db").AddV2(session{Title: "t", Outcome: "succeeded"})
	service := h.StartOpenCodeService("app")
	removeRoutes := func(routes ...string) {
		service.Update(func(s *st.Service) {
			s.Override = func(w http.ResponseWriter, r *http.Request) bool {
				return slices.Contains(routes, r.URL.Path) && respondWith(404, "")(w, r)
			}
		})
	}
	service.Lists[api.LegacyFormRoute+h.Path("app")] = []st.Fields{{"id": "frm_1", "sessionID": id, "title": "Which?"}}
	removeRoutes(api.FormRoute)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: awaiting/question Which?")
	removeRoutes(api.FormRoute, api.LegacyFormRoute)
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "t: unknown/unread; ! opencode unsupported")
	h.AssertEqual(strings.Join(service.UnexpectedRequests(), " "), "")
}

func TestLoadingDirectoryMakesItsTurnUnreadable(t *testing.T) {
	h := st.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	service := h.StartOpenCodeService("app", "new")
	service.AddQuestion(h.Path("app"), db.AddV2(session{Title: "asking"}), "Which?")
	service.RunTurns(db.AddV2(session{Title: "starting", Directory: "new", Claimed: true}))
	service.Override = restrictToRoute(api.FormRoute, h.Path("new"), respondWith(503, ""))
	h.AssertEqual(st.FormatRows(h.ReadSnapshot(Agent())), "asking: awaiting/question Which?; starting: unknown/unread; ! opencode unavailable")
}
