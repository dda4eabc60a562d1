package format

import (
	"strings"

	"agentsview/report"
	"agentsview/report/redact"
)

// RenderCommand returns argv as a POSIX shell command line for display, with absolute paths redacted.
func RenderCommand(argv []string, p redact.Privacy) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		path, _ := redact.NewPath(word).Argument()
		quotedPath, isPrintable := path.Redact(p)
		if strings.HasPrefix(word, "/") && isPrintable {
			words[i] = quotedPath
		} else {
			words[i] = redact.QuoteShellWord(redact.NewText(word).Redact(redact.Privacy{Paths: redact.PathsFull}))
		}
	}
	return strings.Join(words, " ")
}

// RenderOpenCommand returns the shell command that opens s. It returns "" if there is
// none, or if p does not allow printing it exactly: a masked command would be a wrong one.
func RenderOpenCommand(s *report.Session, p redact.Privacy) string {
	command, isPrintable := s.BuildOpenCommand()
	quote := func(argument redact.Argument) string {
		word, isWordPrintable := argument.Redact(p)
		isPrintable = isPrintable && isWordPrintable
		return word
	}
	var words []string
	if p.Paths == redact.PathsFull && command.HasDirectory {
		words = append(words, "cd", quote(command.Directory), "&&")
	}
	if command.UnsetsHome {
		words = append(words, "env", "-u", quote(command.HomeVariable))
	}
	if command.SetsHome {
		words = append(words, quote(command.HomeVariable)+"="+quote(command.Home))
	}
	for _, word := range command.Words {
		words = append(words, quote(word))
	}
	text := strings.Join(words, " ")
	if !s.Host.IsEmpty() {
		text = "ssh -t " + quote(s.Host.Argument()) + " " + redact.QuoteShellWord(text)
	}
	if !isPrintable {
		return ""
	}
	return text
}
