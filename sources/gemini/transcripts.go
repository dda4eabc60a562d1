package gemini

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"agentsview/sources/internal/disk"
	"agentsview/sources/internal/jsondoc"
)

const transcriptSuffix = ".jsonl"

// A transcriptFile is a transcript in the history of a home.
type transcriptFile struct {
	path      string
	home      string
	directory string // the working directory; empty if projects.json omits the project
	parentID  string // empty for a root session
}

// listTranscripts returns the transcripts of all sessions and subagents in home. It passes read errors to fail.
func listTranscripts(ctx context.Context, home string, fail func(path string, err error)) []transcriptFile {
	files := listRuntimeTranscripts(ctx, home, home, fail)
	sandboxDirectory := findSandboxDirectory(home)
	if sandboxDirectory != "" {
		files = append(files, listRuntimeTranscripts(ctx, home, sandboxDirectory, fail)...)
	}
	return files
}

// listRuntimeTranscripts is listTranscripts for one runtime directory of home.
func listRuntimeTranscripts(ctx context.Context, home, runtimeDirectory string, fail func(path string, err error)) []transcriptFile {
	checkError := func(path string, err error) {
		if err != nil && !disk.IsNotExist(err) {
			fail(path, err)
		}
	}
	listNames := func(directory string) []string {
		names, err := disk.ListNames(directory)
		checkError(directory, err)
		return names
	}
	var projects projectsFile
	projectsPath := filepath.Join(runtimeDirectory, projectsFileName)
	checkError(projectsPath, jsondoc.DecodeFile(projectsPath, &projects))
	directoryBySlug := map[string]string{}
	for directory, slug := range projects.Slugs {
		directoryBySlug[slug] = directory
	}
	var files []transcriptFile
	for _, slug := range listNames(filepath.Join(runtimeDirectory, "tmp")) {
		if ctx.Err() != nil {
			fail("", ctx.Err())
			break
		}
		chats := filepath.Join(runtimeDirectory, "tmp", slug, "chats")
		addFile := func(parentID, name string) {
			if strings.HasSuffix(name, transcriptSuffix) {
				path := filepath.Join(chats, parentID, name)
				files = append(files, transcriptFile{path: path, home: home, directory: directoryBySlug[slug], parentID: parentID})
			}
		}
		for _, name := range listNames(chats) {
			if filepath.Ext(name) != "" {
				addFile("", name)
				continue
			}
			for _, childName := range listNames(filepath.Join(chats, name)) {
				addFile(name, childName)
			}
		}
	}
	return files
}

// getShortID returns the prefix of the session ID with which the file name of a root session ends.
func (f transcriptFile) getShortID() string {
	stem := strings.TrimSuffix(filepath.Base(f.path), transcriptSuffix)
	return stem[max(len(stem)-shortIDLength, 0):]
}

// readIdentity loads the header. The ID is the short ID if the header is missing.
func (f transcriptFile) readIdentity() sessionMatch {
	c := &chat{path: f.path, shortID: f.getShortID()}
	c.loadHeader()
	return sessionMatch{chat: c, id: cmp.Or(c.id, c.shortID)}
}
