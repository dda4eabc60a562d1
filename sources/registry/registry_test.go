package registry_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/registry"
	st "agentsview/sources/sourcetest"
)

// futureRecord is valid JSON that no agent's reader recognizes.
const futureRecord = `{"formatVersion":99,"entry":{"what":"turn.finished"}}` + "\n"

// assertNeverSilentlyWrong fails unless the running agent has a row or a problem, and no row has an exact resting state.
func assertNeverSilentlyWrong(t *testing.T, h *st.Home, agent sources.Agent) {
	t.Helper()
	snapshot := h.ReadSnapshotAfter(time.Minute, agent) // past the start-up grace period
	if len(snapshot.Sessions) == 0 && len(snapshot.Problems) == 0 {
		t.Error("the report is empty and has no problem")
	}
	isExact := func(session report.Session) bool { return session.State != report.Unknown && !session.Inferred }
	if slices.ContainsFunc(snapshot.Sessions, isExact) {
		t.Errorf("a state is exact: %s", st.FormatRows(snapshot))
	}
}

// replaceFiles rewrites every file under the user's home in place, so that open descriptors and locks stay valid.
func replaceFiles(h *st.Home, content string) {
	h.AssertNoError(filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return os.WriteFile(path, []byte(content), 0o600)
	}))
}

func TestRunningAgentWithoutRecordsIsReported(t *testing.T) {
	for _, agent := range registry.Agents() {
		info := agent.Info()
		for _, home := range []string{"", info.Homes.Default} {
			t.Run(info.Name+" with home "+home, func(t *testing.T) {
				h := st.New(t)
				h.MakeDirectory(home)
				h.Spawn(st.SpawnOptions{Name: info.Name, Directory: "app"})
				assertNeverSilentlyWrong(t, h, agent)
			})
		}
	}
}

func TestRunningAgentWithUnknownFormatIsReported(t *testing.T) {
	for name, content := range map[string]string{"unknown records": strings.Repeat(futureRecord, 3), "one unknown document": futureRecord, "empty files": ""} {
		for _, agent := range registry.Agents() {
			t.Run(agent.Info().Name+" with "+name, func(t *testing.T) {
				h := st.New(t)
				service, _ := h.Fill(st.FixtureOptions{Scale: 1, TranscriptBytes: 1000})
				service.Unregister()
				h.Spawn(st.SpawnOptions{Name: agent.Info().Name, Directory: "app"})
				replaceFiles(h, content)
				assertNeverSilentlyWrong(t, h, agent)
			})
		}
	}
}
