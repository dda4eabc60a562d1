package query

import (
	"fmt"
	"strings"
	"testing"

	"agentsview/report"
	"agentsview/report/redact"
	"agentsview/report/reporttest"
)

func TestFilter(t *testing.T) {
	s := reporttest.NewObservation("Ses_42ab", report.Awaiting, reporttest.WithDirectory("/home/dev/Web"), func(s *report.Observation) {
		s.Title, s.Agent, s.Reason, s.PR.Number = redact.NewText("Fix Login"), redact.NewName("build"), report.ForQuestion, 42
		s.Activity.Question = redact.NewText("Postgres?")
	})
	for terms, expected := range map[string]bool{
		"": true, "S:AWAITING": true, "s:blocked": true, "s:done,needs-input": true, "s:question": true, "n:login a:bui h:agent": true,
		"o:postgres": true, "id:ses_4": true, "pr:42": true, "pr:#42": true, "web": true, "postgres": true,
		"s:permission": false, "s:ready": false, "n:postgres": false, "id:42": false, "pr:4": false, "login s:done": false, "dev": false,
	} {
		f, err := ParseFilter(strings.Fields(terms))
		reporttest.AssertEqual(t, terms, err == nil && f.Matches(&s.Session, redact.NewPath("/home/dev"), func(s *report.Session) string { return s.Activity.Question.Redact(redact.Privacy{}) }), expected)
	}
	for _, invalid := range []string{"s:busy", "s:", "s:done,", "pr:x"} {
		if _, err := ParseFilter([]string{invalid}); err == nil {
			t.Errorf("%q was accepted", invalid)
		}
	}
}

func formatGroups(r report.Snapshot, by Grouping) string {
	var groups []string
	for _, g := range GroupSessions(r.Sessions, by, redact.Privacy{Home: redact.NewPath("/home/dev")}) {
		var sessions []report.Session
		for _, s := range g.Sessions {
			sessions = append(sessions, *s)
		}
		groups = append(groups, fmt.Sprint(g.Kind, g.Directory)+"["+reporttest.FormatStates(sessions)+"]")
	}
	return strings.Join(groups, " ")
}

func TestGroups(t *testing.T) {
	r := reporttest.NewSnapshot(
		reporttest.NewObservation("a", report.Done, reporttest.WithDirectory("/x/web")), reporttest.NewObservation("b", report.Working, reporttest.WithDirectory("/x/web/")), reporttest.NewObservation("c", report.Awaiting, reporttest.WithDirectory("/x/web")), reporttest.NewObservation("d", report.Failed, reporttest.WithDirectory("/x/web"), reporttest.MakeOld),
		reporttest.NewObservation("e", report.Idle, reporttest.WithDirectory("/y/web")), reporttest.NewObservation("f", report.Shell, reporttest.WithDirectory(`C:\Src\Api`)), reporttest.NewObservation("g", report.Done, reporttest.WithDirectory("c:/src/api/"), func(s *report.Observation) { s.PR.NeedsReview = true }),
		reporttest.NewObservation("h", report.Done, reporttest.MakePinned), reporttest.NewObservation("i", report.Done, reporttest.WithDirectory("/home/dev")))
	reporttest.AssertEqual(t, "by directory", formatGroups(r, ByDirectory), "1[h:done] 0Api[f:shell g:done] 0x/web[c:awaiting d:failed b:working a:done] 0y/web[e:idle] 0~[i:done]")
	reporttest.AssertEqual(t, "by state", formatGroups(r, ByState),
		"1[h:done] 2[g:done] 3[c:awaiting e:idle] 4[d:failed] 5[b:working] 6[f:shell] 7[a:done i:done]")
}

func TestReference(t *testing.T) {
	newSession := func(id, title string) report.Session {
		return reporttest.NewObservation(id, report.Done, func(s *report.Observation) { s.Title = redact.NewText(title) }).Session
	}
	sessions := []report.Session{newSession("ab", "deploy"), newSession("abc", "deploy staging"), newSession("x", "fix tabs")}
	for ref, expected := range map[Reference]int{"ab": 1, "a": 3, "Deploy": 1, "depl": 2, "STAGING": 1, "nothing": 0} {
		reporttest.AssertEqual(t, string(ref), len(ref.FindCandidates(sessions)), expected)
	}
	reporttest.AssertEqual(t, "short ids", fmt.Sprint(ShortenIDs([]report.Session{newSession("ses_123456789a", ""), newSession("ses_123456789b", ""), newSession("abcdefghijk", "")})),
		"map[abcdefghijk:abcdefgh ses_123456789a:ses_123456789a ses_123456789b:ses_123456789b]")
}

func FuzzFilter(f *testing.F) {
	f.Add("s:done,pr:#1")
	f.Fuzz(func(t *testing.T, raw string) {
		session := report.Session{Title: redact.NewText(raw), Directory: redact.NewPath(raw)}
		filter, err := ParseFilter([]string{raw})
		if err == nil && filter.IsEmpty() {
			t.Fatalf("the term %q was dropped", raw)
		}
		filter.Matches(&session, redact.NewPath("/home/dev"), func(*report.Session) string { return raw })
	})
}

func TestNegationNeedsEvidence(t *testing.T) {
	for _, c := range []struct {
		term                string
		session             report.Session
		matches, couldMatch bool
	}{
		{"not:s:working", report.Session{State: report.Done}, true, true},
		{"not:s:working,done", report.Session{State: report.Done}, false, false},
		{"not:not:s:done", report.Session{State: report.Done}, true, true},
		{"not:s:working", report.Session{State: report.Unknown}, false, true},
		{"not:s:unknown", report.Session{State: report.Unknown}, false, false},
		{"s:working", report.Session{State: report.Done, Stale: true}, false, true},
		{"not:b:main", report.Session{State: report.Done}, true, true},
		{"not:b:main", report.Session{State: report.Done, LacksDetails: true}, false, true},
		{"not:s:unseen", report.Session{State: report.Done, LacksPaneSearch: true}, false, true},
		{"not:via:sdk", report.Session{State: report.Done}, false, true},
	} {
		filter, err := ParseFilter([]string{c.term})
		if err != nil {
			t.Fatal(err)
		}
		reporttest.AssertEqual(t, "Matches "+c.term, filter.Matches(&c.session, redact.Path{}, nil), c.matches)
		reporttest.AssertEqual(t, "CouldMatch "+c.term, filter.CouldMatch(&c.session, redact.Path{}, nil), c.couldMatch)
	}
}
