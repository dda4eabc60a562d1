//go:build live && linux

package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	sweepMonthCount = 6
	// sweepTimeout is the timeout of each condition. It is short, so that a failing release does not delay the others.
	sweepTimeout = 20 * time.Second
	// maxDownloadCount limits the releases of one sample that are tried when downloads fail.
	maxDownloadCount = 5
)

// A sweepResult classifies agentsview's report for one release.
type sweepResult string

const (
	resultRight         sweepResult = "right"
	resultUncertain     sweepResult = "inferred or unknown"
	resultWrong         sweepResult = "wrong"
	resultNotReached    sweepResult = "scene not reached"
	resultNotDownloaded sweepResult = "not downloaded"
	resultDownloaded    sweepResult = "downloaded"
)

// A sample is a set of interchangeable releases, of which the sweep runs the first that it can download.
type sample struct {
	name       string
	candidates []npmRelease
}

// A sweepRow is one row of the table that TestSweep prints.
type sweepRow struct {
	agent   liveAgent
	release npmRelease
	result  sweepResult
}

// TestSweep runs a sample of each agent's recent releases, and prints the results as a Markdown table.
func TestSweep(t *testing.T) {
	interrupted := prepareLiveTest(t)
	var rows []*sweepRow
	for _, agent := range listLiveAgents() {
		t.Run(agent.name, func(t *testing.T) {
			releases, err := agent.npm.listReleases(interrupted)
			if err != nil {
				t.Fatal(err)
			}
			for _, sample := range selectSamples(releases, time.Now()) {
				t.Run(sample.name, func(t *testing.T) {
					row := &sweepRow{agent: agent}
					rows = append(rows, row)
					row.runSample(interrupted, t, sample)
				})
			}
		})
	}
	fmt.Fprint(os.Stdout, formatSweepTable(rows))
}

func formatSweepTable(rows []*sweepRow) string {
	var table strings.Builder
	table.WriteString("| Agent | Release | Date | Result |\n|---|---|---|---|\n")
	for _, row := range rows {
		date := row.release.published.Format(time.DateOnly)
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", row.agent.name, row.release.version, date, row.result)
	}
	return table.String()
}

// selectSamples returns a sample for each of the sweepMonthCount calendar months before now that has a release,
// one for the newest release and one for the newest prerelease. releases must be sorted oldest first.
func selectSamples(releases []npmRelease, now time.Time) []sample {
	now = now.UTC()
	cutoff := now.AddDate(0, -sweepMonthCount, 0)
	var stable, prereleases []npmRelease
	for _, release := range releases {
		if !release.isPrerelease() {
			stable = append(stable, release)
		} else if release.published.After(cutoff) {
			prereleases = append(prereleases, release)
		}
	}
	newestIndex := max(len(stable)-1, 0)
	var samples []sample
	for age := sweepMonthCount; age > 0; age-- {
		month := formatMonth(time.Date(now.Year(), now.Month()-time.Month(age), 1, 0, 0, 0, 0, time.UTC))
		candidates := slices.DeleteFunc(slices.Clone(stable[:newestIndex]), func(release npmRelease) bool {
			return formatMonth(release.published) != month || release.published.Before(cutoff)
		})
		samples = append(samples, sample{month, candidates})
	}
	slices.Reverse(prereleases)
	samples = append(samples, sample{"newest", stable[newestIndex:]}, sample{"prerelease", prereleases})
	return slices.DeleteFunc(samples, func(s sample) bool { return len(s.candidates) == 0 })
}

func formatMonth(date time.Time) string { return date.UTC().Format("2006-01") }

// runSample sets row.result before each step to the result that applies if the step ends the test.
func (row *sweepRow) runSample(interrupted context.Context, t *testing.T, sample sample) {
	row.result = resultNotDownloaded
	program := row.fetchFirstAvailable(interrupted, t, sample.candidates)
	if *downloadOnly {
		row.result = resultDownloaded
		return
	}

	row.result = resultNotReached
	s := newLiveFixture(interrupted, t, row.agent, program)
	s.timeout = sweepTimeout
	if err := s.startSessions(); err != nil {
		t.Fatalf("%s: %v\n%s", row.release.version, err, s.captureAllScreens())
	}
	if err := s.waitForStates(); err != nil {
		row.result = s.classifyMismatch()
		isExpected := row.release.isPrerelease() || row.agent.hasIncompleteRecords(row.release.version)
		isUnscriptedPrerelease := row.result == resultNotReached && row.release.isPrerelease()
		if row.result == resultUncertain && isExpected || isUnscriptedPrerelease {
			t.Skipf("%s: %v", row.release.version, err)
		}
		t.Fatalf("%s: %v", row.release.version, err)
	}

	row.result = resultWrong
	s.assertDetails(row.release.version)
	if !t.Failed() {
		row.result = resultRight
	}
}

// fetchFirstAvailable returns the program of the first candidate that can be downloaded, and sets row.release.
func (row *sweepRow) fetchFirstAvailable(ctx context.Context, t *testing.T, candidates []npmRelease) string {
	for _, row.release = range candidates[:min(len(candidates), maxDownloadCount)] {
		program, err := row.agent.npm.fetchProgram(ctx, row.release.version)
		if err == nil {
			return program
		}
		t.Log(err)
	}
	t.Fatal("no candidate release could be downloaded")
	return ""
}

// classifyMismatch returns the result for a report that differs from the expected one.
// The report is uncertain, not wrong, if each difference is marked: by an inexact state, or by a problem.
func (s *liveFixture) classifyMismatch() sweepResult {
	if s.model.hasToolResultFor("awaiting") { // the agent rejected the call instead of prompting the user
		return resultNotReached
	}
	list := gjson.Parse(s.queryList("@this"))
	var directories []string
	for _, session := range list.Get("sessions").Array() {
		directory := path.Base(session.Get("folder").Str)
		if session.Get("exact").Bool() && session.Get("state").Str != directory {
			return resultWrong
		}
		directories = append(directories, directory)
	}
	slices.Sort(directories)
	hasSessionPerState := slices.Equal(directories, slices.Sorted(slices.Values(s.agent.listStates())))
	if hasSessionPerState || list.Get("problems.0").Exists() {
		return resultUncertain
	}
	return resultWrong
}

func TestLiveSamplesCoverEachMonth(t *testing.T) {
	newRelease := func(version string, month time.Month, day int) npmRelease {
		return npmRelease{version, time.Date(2026, month, day, 0, 0, 0, 0, time.UTC)}
	}
	releases := []npmRelease{
		newRelease("1.0.0", time.February, 27), newRelease("1.1.0", time.February, 28), newRelease("1.2.0", time.March, 3),
		newRelease("1.3.0", time.March, 9), newRelease("2.0.0-rc.1", time.May, 1), newRelease("2.0.0-rc.2", time.May, 2),
		newRelease("2.0.0", time.July, 1),
	}
	var actual []string
	for _, sample := range selectSamples(releases, time.Date(2026, time.August, 28, 0, 0, 0, 0, time.UTC)) {
		for _, candidate := range sample.candidates {
			actual = append(actual, sample.name+" "+candidate.version)
		}
	}
	expected := []string{"2026-02 1.1.0", "2026-03 1.2.0", "2026-03 1.3.0", "newest 2.0.0", "prerelease 2.0.0-rc.2", "prerelease 2.0.0-rc.1"}
	if !slices.Equal(actual, expected) {
		t.Errorf("samples are %q, expected %q", actual, expected)
	}
}
