package redact

import "testing"

func TestLocationsStartFromEitherHome(t *testing.T) {
	privacy := Privacy{Home: NewPath("/home/dev"), RealHome: NewPath("/pool/dev")}
	assertEqual(t, "a location", NewPath("/home/dev/.claude/jobs").RedactLocation(privacy), "~/.claude/jobs")
	assertEqual(t, "resolved", NewPath("/pool/dev/.codex").RedactLocation(privacy), "~/.codex")
	assertEqual(t, "sibling directory", NewPath("/home/developer").IsUnder(privacy.Home), false)
	assertEqual(t, "a name", NewName("/srv/models/acme").Redact(privacy.Private()), "[hidden]")
}

func TestPathsFullPreservesPathsInText(t *testing.T) {
	const text = `Edited /home/dev/acme/x.md and D:\clients\x.md`
	assertEqual(t, "PathsFull", NewText(text).Redact(Privacy{Paths: PathsFull, Home: NewPath("/home/dev")}), text)
}
