package report

import "agentsview/report/redact"

// An OpenCommand is the command that opens a session, made only of exact values.
type OpenCommand struct {
	Words []redact.Argument

	Directory    redact.Argument
	HasDirectory bool

	// HomeVariable is set to Home, or unset if UnsetsHome is true. It is unused if neither flag is true.
	HomeVariable, Home   redact.Argument
	SetsHome, UnsetsHome bool
}

// BuildOpenCommand returns false if the session has no command, or if its ID or its home is not known exactly.
// It omits a directory that is not known exactly.
func (s *Session) BuildOpenCommand() (command OpenCommand, exists bool) {
	for _, text := range s.Open {
		word, isValid := redact.NewWord(text)
		if !isValid {
			return OpenCommand{}, false
		}
		command.Words = append(command.Words, word)
	}
	if !s.Directory.IsEmpty() {
		command.Directory, command.HasDirectory = s.Directory.Argument()
	}
	if s.OpenIn.Name == "" {
		return command, len(command.Words) > 0
	}
	variable, isVariableValid := redact.NewWord(s.OpenIn.Name)
	home, isHomeExact := s.OpenIn.Value.Argument()
	command.HomeVariable, command.Home = variable, home
	command.UnsetsHome = s.OpenIn.Value.IsEmpty()
	command.SetsHome = !command.UnsetsHome
	return command, len(command.Words) > 0 && isVariableValid && isHomeExact
}
