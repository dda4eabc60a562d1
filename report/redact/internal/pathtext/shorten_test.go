package pathtext

import (
	"strings"
	"testing"
	"unicode/utf8"

	"agentsview/report/redact/internal/plaintext"
)

var (
	basenameOptions = Options{Home: "/home/dev", RealHome: "/pool/dev", Directory: "/big/a shop"}
	hideOptions     = Options{Hide: true, Home: "/home/dev", RealHome: "/pool/dev", Directory: "/big/a shop"}
)

func TestPathsInText(t *testing.T) {
	paths := []string{
		"/home/dev/acme/x.md", "/pool/dev/acme/x.md", "/big/a shop/acme/x.md", "~/acme/x.md", "~bob/acme/x.md", "$HOME/acme/x.md",
		"${HOME}/acme/x.md", `%USERPROFILE%\acme\x.md`, "./acme/x.md", "../../acme/x.md", `.\acme\x.md`, "/etc/acme/x.md",
		"/Users/bob/My Clients/acme/x.md", `/srv/my\ acme/x.md`, "/srv/app/(admin)/[id]/acme/x.md", "/srv/客户/acme/x.md",
		"/srv/Мои файлы/acme/x.md", "/srv/Bob's/R&D/x.md", `D:\clients\acme\x.md`, "c:/acme/x.md", `C:\Program Files (x86)\acme\x.md`,
		`C:\Documents and Settings\acme\x.md`, `\\server\acme\x.md`, `\\?\C:\acme\x.md`, "file:///any/acme/x.md", "file:///C:/acme/x.md",
		"sqlite:////home/dev/acme/x.md", "/app/acme/x.md",
	}
	contexts := []string{
		"§", "Edited §.", "See (§), then go", `open "§" now`, "`§`", "[notes](§)", "§:12:3: error", "cc -I§ -c", "--out=§", "修改了§文件",
	}
	for _, path := range paths {
		for _, context := range contexts {
			text := strings.Replace(context, "§", path, 1)
			assertEqual(t, text, Shorten(text, basenameOptions), strings.Replace(context, "§", "…/x.md", 1))
			assertEqual(t, text, Shorten(text, hideOptions), strings.Replace(context, "§", Placeholder, 1))
		}
	}
}

func TestNonPathTextIsUnchanged(t *testing.T) {
	for _, text := range []string{
		"/api/v1/orders or /api/v2/orders?", "Fix /users/:id/edit", "GET /home/feed", "https://example.com/home/dev/a.md", "/review the diff",
		"from '@/components/ui/button'", "3/4", "2026/01/04", "and/or", "read/write/execute", "修复前端/后端/数据库问题", "café/thé/eau",
		"чтение/запись/удаление", "go test ./...", "~5/day", "$5/month", "</div>", "a / b", `\\d\\w`, "openai/gpt-4.1", "// note",
	} {
		assertEqual(t, text, Shorten(text, basenameOptions), text)
		assertEqual(t, text, Shorten(text, hideOptions), text)
	}
}

func TestPathBoundaries(t *testing.T) {
	for _, c := range []struct{ text, short, hidden string }{
		{"cd /home/dev", "cd ~", "cd [hidden]"},
		{"run ./build.sh", "run ./build.sh", "run [hidden]"},
		{"edit src/acme/x.go now", "edit src/acme/x.go now", "edit [hidden] now"},
		{"open /settings/profile", "open /settings/profile", "open [hidden]"},
		{"/tmp/a/b to /tmp/c/d", "…/b to …/d", "[hidden] to [hidden]"},
		{"/tmp/a/b and src/c.go", "…/b and src/c.go", "[hidden]"},
		{"/srv/a/Acme plan.md is done", "…/Acme plan.md is done", "[hidden] is done"},
		{"in /srv/a/Acme Corp now", "in …/Acme Corp now", "in [hidden] now"},
		{"PATH=/opt/a/bin:/usr/b", "PATH=…/bin:…/b", "PATH=[hidden]:[hidden]"},
	} {
		assertEqual(t, c.text, Shorten(c.text, basenameOptions), c.short)
		assertEqual(t, c.text, Shorten(c.text, hideOptions), c.hidden)
	}
}

func FuzzPathsInText(f *testing.F) {
	f.Add(`"/srv/a b/c" C:\x\(y) file:///C:/a 修/tmp/é\ x -I~/a`)
	f.Fuzz(func(t *testing.T, raw string) {
		for _, options := range []Options{basenameOptions, hideOptions} {
			output := Shorten(plaintext.ToSingleLine(raw), options)
			if !utf8.ValidString(output) {
				t.Fatalf("%q is redacted to %q", raw, output)
			}
		}
	})
}

func BenchmarkPathologicalPaths(b *testing.B) {
	for _, piece := range []string{"前/", "/tmp/a ", `"./`, "=a", "/tmp/("} {
		text := strings.Repeat(piece, plaintext.MaxOutputBytes/len(piece))
		b.Run(piece, func(b *testing.B) {
			for b.Loop() {
				Shorten(text, hideOptions)
			}
		})
	}
}

func assertEqual[T comparable](t *testing.T, label string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: got %v, expected %v", label, actual, expected)
	}
}
