package sourcetest

import (
	"context"
	"fmt"

	"agentsview/report"
	"agentsview/sources"
)

// ListEndedSessions returns every ended session in the default home of agent.
func (h *Home) ListEndedSessions(agent sources.Agent) sources.Result {
	ctx := context.Background()
	timeRange := report.TimeRange{All: true}
	reader := agent.NewReader(h.Machine(0), []string{h.Path(agent.Info().Homes.Default)})
	reader.ListSessions(ctx, sources.Query{TimeRange: timeRange})
	result := reader.(sources.HistoryReader).ListEndedSessions(ctx, sources.HistoryQuery{TimeRange: timeRange})
	h.AssertNoError(reader.Close())
	return result
}

// AssertFinalStates writes to path a transcript that ends in reply, in prompt and in a corrupt line,
// and asserts the state of the ended session for each.
func (h *Home) AssertFinalStates(agent sources.Agent, path, prompt, reply string) {
	h.t.Helper()
	formatState := func(state report.State, wasInterrupted, isAlive bool) string {
		return fmt.Sprintf("%s interrupted=%t alive=%t;", state, wasInterrupted, isAlive)
	}
	expectedByTranscript := map[string]string{
		prompt + "\n" + reply: formatState(report.Done, false, false),
		prompt:                formatState(report.Done, true, false),
		prompt + "\ncorrupt":  formatState(report.Unknown, false, false),
	}
	for transcript, expected := range expectedByTranscript {
		h.Write(path, transcript+"\n")
		actual := ""
		for _, session := range h.ListEndedSessions(agent).Sessions {
			actual += formatState(session.State, session.WasInterrupted, session.Alive)
		}
		h.AssertEqual(actual, expected)
	}
}

// AssertSkillUseIsFound installs usedSkill and a second skill, and asserts that only the second is confirmed as unused.
func (h *Home) AssertSkillUseIsFound(agent sources.Agent, usedSkill string) {
	h.t.Helper()
	for _, name := range []string{usedSkill, "other"} {
		h.Write(agent.Info().Homes.Default+"/skills/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: A skill.\n---\n")
	}
	m := h.Monitor(0)
	m.Agents = []sources.Agent{agent}
	request := h.Request()
	request.All = true
	actual := ""
	for _, item := range m.FindUnused(context.Background(), request, h.MakeDirectory("app")).Items {
		actual += fmt.Sprintf("%s confirmed=%t;", item.Name.String(), item.IsConfirmed)
	}
	h.AssertEqual(actual, "other confirmed=true;")
}
