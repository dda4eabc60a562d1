package harness

import (
	"slices"
	"testing"

	"agentsview/report/redact"
)

func TestFindUnused(t *testing.T) {
	runSubagent := func(session *Summary) { session.Sections[Subagents].Item("reviewer").Uses++ }
	for name, test := range map[string]struct {
		root, subagent      func(*Summary)
		unused, unconfirmed []string
	}{
		"no use": {root: func(*Summary) {}, unused: []string{"deploy", "reviewer", "my-db"}},
		"skill run as a command": {
			root:   func(s *Summary) { s.Sections[Commands].Item("deploy").Uses++ },
			unused: []string{"reviewer", "my-db"},
		},
		"server spelled as in a tool name": {
			root:   func(s *Summary) { s.Sections[MCP].Item("my_db").Uses++ },
			unused: []string{"deploy", "reviewer"},
		},
		"session runs as the subagent": {
			root:   func(s *Summary) { s.Sections[Runtime].Fact(FactAgent).Value = redact.NewName("reviewer") },
			unused: []string{"deploy", "my-db"},
		},
		"unnamed skill": {
			root:   func(s *Summary) { s.AddSkillUse("") },
			unused: []string{"reviewer", "my-db"}, unconfirmed: []string{"deploy"},
		},
		"missing transcript": {
			root:        func(s *Summary) { s.MarkPartial(NoTranscript, Tools) },
			unconfirmed: []string{"deploy", "reviewer", "my-db"},
		},
		"unread subagent":   {root: runSubagent, unconfirmed: []string{"deploy", "my-db"}},
		"use by a subagent": {root: runSubagent, subagent: func(s *Summary) { s.AddSkillUse("deploy") }, unused: []string{"my-db"}},
	} {
		t.Run(name, func(t *testing.T) {
			catalog := &Summary{}
			catalog.Sections[Skills].Item("deploy").Origin = FromProject
			catalog.Sections[Subagents].Item("reviewer").Origin = FromUser
			catalog.Sections[Subagents].Item("explore").Origin = BuiltIn
			catalog.Sections[MCP].Item("my-db").Status = ItemConfigured
			catalog.Sections[MCP].Item("legacy").Status = ItemDisabled
			root := &Summary{}
			test.root(root)
			var subagents []*Summary
			if test.subagent != nil {
				subagents = []*Summary{{}}
				test.subagent(subagents[0])
			}
			var evidence Evidence
			evidence.AddSession(root, subagents...)
			items, _ := evidence.FindUnused([]*Summary{catalog})
			namesByConfirmation := map[bool][]string{}
			for _, item := range items {
				namesByConfirmation[item.IsConfirmed] = append(namesByConfirmation[item.IsConfirmed], item.Name.String())
			}
			if !slices.Equal(namesByConfirmation[true], test.unused) || !slices.Equal(namesByConfirmation[false], test.unconfirmed) {
				t.Errorf("got %v, expected unused %v and unconfirmed %v", namesByConfirmation, test.unused, test.unconfirmed)
			}
		})
	}
}
