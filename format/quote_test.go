package format_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"agentsview/format"
	"agentsview/report"
	"agentsview/report/redact"
)

const tokenLikeName = "k7X2m9Qp4w8Zr3vT6y1bN5cD"

func TestOpenCommandChangesToExactDirectory(t *testing.T) {
	for _, name := range []string{"my app", tokenLikeName, "Client  Work", "notes \u2764\ufe0f", "a\x1b[31m'$(b)%s"} {
		directory := filepath.Join(t.TempDir(), name)
		err := os.Mkdir(directory, 0o700)
		if err != nil {
			t.Fatal(err)
		}
		session := report.Session{Directory: redact.NewPath(directory), Open: []string{"pwd"}}
		command := format.RenderOpenCommand(&session, redact.Privacy{Paths: redact.PathsFull})
		output, err := exec.Command("sh", "-c", command).Output()
		if err != nil || string(output) != directory+"\n" {
			t.Errorf("%q printed %q and returned %v", command, output, err)
		}
	}
}

func TestOpenCommandIsOmittedInsteadOfMasked(t *testing.T) {
	open := []string{"claude", "--resume", "a1"}
	for name, session := range map[string]report.Session{
		"a host":          {Open: open, Host: redact.NewHost(tokenLikeName + "@ssh.example.test")},
		"a home":          {Open: open, OpenIn: report.HomeVariable{Name: "CLAUDE_CONFIG_DIR", Value: redact.NewPath("/srv/" + tokenLikeName)}},
		"a remote's home": {Open: open, OpenIn: report.HomeVariable{Name: "CLAUDE_CONFIG_DIR", Value: redact.NewDisplayedPath("/srv/[redacted]")}},
		"an ID":           {Open: []string{"claude", "--resume", string(report.NewID(tokenLikeName))}},
	} {
		command := format.RenderOpenCommand(&session, redact.Privacy{})
		if command != "" {
			t.Errorf("%s that is masked gave %q", name, command)
		}
	}
}

func TestHostsWithEqualMasksStayDistinct(t *testing.T) {
	first, second := redact.NewHost(tokenLikeName+"@box"), redact.NewHost("p3L8v2Hs7d4Gq9xW5e1zR6mK@box")
	if first.String() != second.String() || first == second || first.ComparisonKey() == second.ComparisonKey() {
		t.Errorf("%v and %v must look the same and differ", first, second)
	}
	if first.Argument().ForExec() != tokenLikeName+"@box" {
		t.Error("the ssh destination was altered")
	}
}
