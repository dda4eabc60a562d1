package monitor_test

import (
	"testing"

	"agentsview/report/redact"
	"agentsview/sources"
	st "agentsview/sources/sourcetest"
)

func TestRepositoryIsResolvedForEachRow(t *testing.T) {
	h := st.New(t)
	h.InitRepository("", "dotfiles")
	api := h.InitRepository("api", "main")
	h.Write("api/.git/worktrees/fix/HEAD", "ref: refs/heads/fix\n")
	h.Write("api/.git/worktrees/fix/commondir", "../..\n")
	h.Write("api-fix/.git", "gitdir: ../api/.git/worktrees/fix\n")
	h.Symlink("shortcut", h.MakeDirectory("api/docs"))
	for directory, expected := range map[string]string{"api": api, "api/docs": api, "api-fix": api, "shortcut": api, "notes": ""} {
		source := newWorkingSource("one", func(r *sources.Result) { r.Sessions[0].Directory = redact.NewPath(h.Path(directory)) })
		actual := h.ReadSourceSnapshot(source).Sessions[0].Repository.OnDisk()
		if actual != expected {
			t.Errorf("%s is in %q, expected %q", directory, actual, expected)
		}
	}
}
