// Package git reads checkout metadata from .git files without running git.
// It cannot determine the branch of a repository that uses the reftable format.
package git

import (
	"path/filepath"
	"strings"

	"agentsview/sources/internal/disk"
)

const maxFileBytes = 4 << 10

// A Repository is a git checkout.
type Repository struct {
	Root   string // of this worktree
	gitDir string
	head   string
}

// FindRepository returns the checkout that contains directory. Root is empty if there is none.
func FindRepository(directory string) Repository {
	for _, root := range disk.ListAncestors(directory, "") {
		gitDir := filepath.Join(root, ".git")
		if !disk.Exists(gitDir) {
			continue
		}
		linked, isWorktree := strings.CutPrefix(readLine(gitDir), "gitdir: ")
		if isWorktree {
			gitDir = disk.ResolvePath(root, linked)
		}
		// Like git, skip a .git without HEAD. Sandboxes leave empty .git directories.
		head := readLine(filepath.Join(gitDir, "HEAD"))
		if head != "" {
			return Repository{root, gitDir, head}
		}
	}
	return Repository{}
}

// ReadBranch returns the current branch, or the one being rebased. It is "" if HEAD is otherwise detached, or is stored in a reftable.
func (r Repository) ReadBranch() string {
	const reftablePlaceholder = ".invalid"
	branch, onBranch := strings.CutPrefix(r.head, "ref: refs/heads/")
	switch {
	case r.Root == "", branch == reftablePlaceholder:
		return ""
	case onBranch:
		return branch
	}
	for _, stateDirectory := range []string{"rebase-merge", "rebase-apply"} {
		branch, isRebasing := strings.CutPrefix(readLine(filepath.Join(r.gitDir, stateDirectory, "head-name")), "refs/heads/")
		if isRebasing {
			return branch
		}
	}
	return ""
}

// readCommonDir returns the git directory that all worktrees share.
func (r Repository) readCommonDir() string {
	return disk.ResolvePath(r.gitDir, readLine(filepath.Join(r.gitDir, "commondir")))
}

// FindMainCheckout returns the root of the main worktree, or the path of a bare repository.
func (r Repository) FindMainCheckout() string {
	if r.Root == "" {
		return ""
	}
	common := r.readCommonDir()
	switch {
	case common == filepath.Clean(r.gitDir):
		return r.Root // includes a submodule, whose git directory is in the superproject
	case strings.HasPrefix(filepath.Base(common), "."):
		return filepath.Dir(common) // .git, or .bare in a worktree-only layout
	}
	return common
}

// ListWorktrees returns the root of every checkout of the repository.
func (r Repository) ListWorktrees() ([]string, error) {
	common := r.readCommonDir()
	roots := []string{r.Root}
	if filepath.Base(common) == ".git" {
		roots = append(roots, filepath.Dir(common))
	}
	names, err := disk.ListNames(filepath.Join(common, "worktrees"))
	if disk.IsNotExist(err) {
		err = nil
	}
	for _, name := range names {
		entry := filepath.Join(common, "worktrees", name)
		link := readLine(filepath.Join(entry, "gitdir"))
		if link != "" {
			roots = append(roots, filepath.Dir(disk.ResolvePath(entry, link)))
		}
	}
	return disk.DeduplicatePaths(roots...), err
}

func readLine(path string) string {
	data, _ := disk.ReadFile(path, maxFileBytes)
	return strings.TrimSpace(string(data))
}
