package git_test

import (
	"strings"
	"testing"

	"agentsview/sources/internal/git"
	"agentsview/sources/sourcetest"
)

func TestLinkedWorktreeResolvesBranchAndWorktrees(t *testing.T) {
	h := sourcetest.New(t)
	h.InitRepository("main", "trunk")
	h.Write("main/.git/worktrees/w/HEAD", "ref: refs/heads/feature/x\n")
	h.Write("main/.git/worktrees/w/commondir", "../..\n")
	h.Write("main/.git/worktrees/w/gitdir", h.Write("linked/.git", "gitdir: ../main/.git/worktrees/w\n"))
	linked := git.FindRepository(h.MakeDirectory("linked/deep"))
	h.AssertEqual(linked.ReadBranch(), "feature/x")
	worktrees, err := linked.ListWorktrees()
	h.AssertNoError(err)
	h.AssertEqual(strings.Join(worktrees, " "), h.Path("linked")+" "+h.Path("main"))
}

func TestEmptyGitDirectoryIsSkipped(t *testing.T) {
	h := sourcetest.New(t)
	h.InitRepository("outer", "trunk")
	h.MakeDirectory("outer/child/.git")
	h.Write("outer/child/file/.git", "")
	h.AssertEqual(git.FindRepository(h.MakeDirectory("outer/child/file/deep")).Root, h.Path("outer"))
}

func TestMainCheckoutOfEachLayout(t *testing.T) {
	h := sourcetest.New(t)
	link := func(directory, gitDir, common string) {
		h.Write(directory+"/.git", "gitdir: "+h.Path(gitDir)+"\n")
		h.Write(gitDir+"/HEAD", "ref: refs/heads/topic\n")
		if common != "" {
			h.Write(gitDir+"/commondir", common)
		}
	}
	h.InitRepository("api", "trunk")
	link("api-fix", "api/.git/worktrees/fix", "../..")
	link("api/vendored", "api/.git/modules/vendored", "")
	link("web/topic", "web/.bare/worktrees/topic", "../..")
	link("served", "site.git/worktrees/served", "../..")
	for directory, expected := range map[string]string{
		"api/deep": "api", "api-fix/deep": "api", "api/vendored": "api/vendored", "web/topic": "web", "served": "site.git",
	} {
		h.AssertEqual(git.FindRepository(h.MakeDirectory(directory)).FindMainCheckout(), h.Path(expected))
	}
}

func TestDetachedHeadHasBranchOnlyDuringRebase(t *testing.T) {
	h := sourcetest.New(t)
	h.Write("api/.git/HEAD", strings.Repeat("a1", 20)+"\n")
	h.AssertEqual(git.FindRepository(h.Path("api")).ReadBranch(), "")
	h.Write("api/.git/rebase-merge/head-name", "refs/heads/topic\n")
	h.AssertEqual(git.FindRepository(h.Path("api")).ReadBranch(), "topic")
}
