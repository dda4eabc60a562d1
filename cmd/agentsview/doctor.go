package main

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"agentsview/report"
	"agentsview/sources"
	"agentsview/sources/panes/tmux"
)

type doctorCommand struct{ commonFlags }

func (*doctorCommand) Help() string {
	return `Example:

	agentsview doctor --timeout 10s`
}

func (c *doctorCommand) Run(p *process) error {
	a, err := newApp(p, &c.commonFlags, appOptions{fields: sources.RowFields, timeout: defaultTimeout, locatePanes: true, useSavedRemotes: true})
	if err != nil {
		return err
	}
	a.request.Diagnostics = true
	directory, _ := a.resolveDirectory() // on failure, only the user-level catalogs are checked
	snapshot := a.monitor.Diagnose(context.Background(), a.request, directory)

	about := []string{programName + " " + readVersion() + " (" + runtime.GOOS + "/" + runtime.GOARCH + ")"}
	if isBuiltWithCgo() && runtime.GOOS == "linux" {
		about = append(about, "Built with cgo, which adds about 0.7 ms to every run. Reinstall with CGO_ENABLED=0.")
	}
	diagnosis := report.Diagnosis{About: about, Sources: snapshot.Sources, WithoutPane: snapshot.ListWithoutPane()}
	if !c.Demo && !a.request.Disabled[tmux.Manager{}.Name()] {
		ctx, cancel := context.WithTimeout(context.Background(), a.request.Timeout)
		defer cancel()
		diagnosis.Tmux = tmux.CheckSetup(ctx, a.monitor.NewMachine(), snapshot.Sessions)
	}
	if c.JSON {
		return a.Print(a.newJSONFormatter().EncodeDoctor(diagnosis))
	}
	return a.Print(a.newPage().RenderDoctor(diagnosis))
}

// releaseVersion is set by the linker in a release build.
var releaseVersion string

type versionFlag bool

// BeforeReset runs before kong validates the arguments, so that --version needs no command.
func (versionFlag) BeforeReset(parser *kong.Kong) error {
	_, err := io.WriteString(parser.Stdout, programName+" "+readVersion()+"\n")
	if err == nil {
		parser.Exit(0)
	}
	return err
}

func readVersion() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	info, _ := debug.ReadBuildInfo()
	return formatBuildVersion(cmp.Or(info, &debug.BuildInfo{}))
}

// formatBuildVersion returns the tag after `go install MODULE@TAG`, or the commit and date for a build in a clone.
func formatBuildVersion(info *debug.BuildInfo) string {
	const shortCommitLength = 7
	buildSettings := map[string]string{}
	for _, setting := range info.Settings {
		buildSettings[setting.Key] = setting.Value
	}
	commit := buildSettings["vcs.revision"]
	tag, hasTag := strings.CutPrefix(info.Main.Version, "v")
	isPseudoVersion := commit != "" && strings.HasPrefix(tag, "0.0.0-")
	switch {
	case hasTag && !isPseudoVersion:
		return tag
	case commit == "":
		return "devel"
	}
	details, _, _ := strings.Cut(buildSettings["vcs.time"], "T")
	if buildSettings["vcs.modified"] == "true" {
		details += "-modified"
	}
	return commit[:min(len(commit), shortCommitLength)] + "-" + details // no spaces, because scripts parse it as one field
}

func isBuiltWithCgo() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && strings.Contains(info.String(), "CGO_ENABLED=1")
}
