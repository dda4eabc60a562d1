package codex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"agentsview/report"
)

const (
	shellTool = "exec_command"
	patchTool = "apply_patch"
)

// A toolCall is a tool invocation, either direct or inside a script of code mode.
type toolCall struct {
	tool         string
	issuedAt     time.Time
	arguments    string // JSON, or in code mode the JavaScript after the tool name
	input        string // the plain-text input, or in code mode the entire script
	inScript     bool
	isRepeatable bool        // the script may execute the call more than once
	otherCalls   []*toolCall // the other calls of the script, and the later pending calls of the step
}

func parseCall(r record) *toolCall {
	call := &toolCall{tool: r.get("payload.name").Str, issuedAt: r.timestamp(), input: r.get("payload.input").Str}
	if call.tool != "exec" {
		call.arguments = r.get("payload.arguments").Str
		return call
	}
	// In code mode the actual calls are inside a script.
	steps := parseScript(call.input)
	if len(steps) == 0 {
		return call
	}
	first := steps[0]
	first.issuedAt = call.issuedAt
	first.otherCalls = steps[1:]
	return first
}

func (c *toolCall) isQuestion() bool { return c.tool == "request_user_input" }

func (c *toolCall) toToolUse() report.ToolUse {
	switch c.tool {
	case shellTool:
		return report.NewShellUse("shell", c.parseCommand(), c.parseJustification())
	case patchTool:
		return report.NewFileUse(c.tool, c.listPatchedFiles()...)
	}
	return report.NewToolUse(c.tool, "")
}

func (c *toolCall) listPatchedFiles() []string {
	if !c.inScript {
		// Most models send the patch as plain text.
		return report.ListPatchedFiles(cmp.Or(c.input, gjson.Get(c.arguments, "input").Str))
	}
	files := parsePatchLiteral(c.arguments)
	if len(files) == 0 {
		return parsePatchLiteral(c.input) // the patch is in a variable
	}
	return files
}

// parseCommand returns the shell command, or "" if the arguments contain no literal one.
func (c *toolCall) parseCommand() string {
	if c.inScript {
		return parseStringLiteral(findArgument(c.arguments, "cmd"))
	}
	return gjson.Get(c.arguments, "cmd").Str
}

// parseJustification returns the reason that the model gives for an escalation, or "".
func (c *toolCall) parseJustification() string {
	if !c.inScript {
		return gjson.Get(c.arguments, "justification").Str
	}
	// The word may also occur in the command, where no colon follows it directly.
	for _, key := range []string{`"justification":`, "justification:"} {
		_, value, found := strings.CutLast(c.arguments, key)
		if found {
			return parseStringLiteral(strings.TrimSpace(value))
		}
	}
	return ""
}

// findArgument returns the source text that follows key in a JSON or JavaScript object, where key may be unquoted.
func findArgument(arguments, key string) string {
	_, afterKey, _ := strings.Cut(arguments, key)
	_, value, _ := strings.Cut(afterKey, ":")
	return strings.TrimSpace(value)
}

// parseStringLiteral returns the value of the JavaScript string at the start of code,
// or "" if there is none. A substitution in a template literal is returned as written.
func parseStringLiteral(code string) string {
	if code == "" || !strings.ContainsRune("\"'`", rune(code[0])) {
		return ""
	}
	// The literal is rewritten as a JSON string, which has the same escapes except for the quotes.
	quote := code[0]
	converted := []byte{'"'}
	for i := 1; i < len(code); i++ {
		character := code[i]
		isEscape := character == '\\' && i+1 < len(code)
		switch {
		case character == quote:
			return gjson.ParseBytes(append(converted, '"')).Str
		case isEscape && strings.ContainsRune(`"\bfnrtu`, rune(code[i+1])):
			i++
			converted = append(converted, '\\', code[i])
		case isEscape:
			i++
			converted = append(converted, code[i])
		case character < ' ', character == '"':
			converted = fmt.Appendf(converted, `\u%04x`, character)
		default:
			converted = append(converted, character)
		}
	}
	return ""
}

// parseScript returns the calls in the JavaScript of code mode, which have the form tools.NAME({"cmd": …}).
func parseScript(script string) []*toolCall {
	var calls []*toolCall
	isRepeatable := mayRepeat(script)
	for _, invocation := range strings.Split(script, "tools.")[1:] {
		tool, arguments, isCall := strings.Cut(invocation, "(")
		isName := tool != "" && string(report.NewID(tool)) == tool
		if isCall && isName {
			calls = append(calls, &toolCall{tool: tool, arguments: arguments, input: script, inScript: true, isRepeatable: isRepeatable})
		} else if len(calls) > 0 {
			calls[len(calls)-1].arguments += "tools." + invocation // "tools." occurred inside an argument
		}
	}
	return calls
}

// parsePatchLiteral returns the files of a patch in a JavaScript string literal, or nil if a file name is computed.
func parsePatchLiteral(code string) []string {
	patch := strings.NewReplacer(`\\`, `\`, `\n`, "\n").Replace(code)
	files := report.ListPatchedFiles(patch)
	isComputed := func(file string) bool { return strings.ContainsAny(file, "\"'`") || strings.Contains(file, "${") }
	if slices.ContainsFunc(files, isComputed) {
		return nil
	}
	return files
}

// mayRepeat reports whether script contains a loop or a function, which can execute one call several times.
func mayRepeat(script string) bool {
	compact := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, script)
	keywords := []string{"for(", "forawait(", "while(", "=>", "function"}
	return slices.ContainsFunc(keywords, func(keyword string) bool { return strings.Contains(compact, keyword) })
}

// isWait reports whether the tool blocks by design.
func (c *toolCall) isWait() bool {
	return strings.HasPrefix(c.tool, "wait") || strings.HasSuffix(c.tool, "sleep") || c.tool == "write_stdin"
}

// isPassiveWait excludes the waiting tools that can request approval: wait, during which
// a script continues, and write_stdin, which requests it outside the sandbox.
func (c *toolCall) isPassiveWait() bool {
	return c.isWait() && c.tool != "wait" && c.tool != "write_stdin"
}

// requestsEscalation reports whether the call requests more permissions than the sandbox grants.
func (c *toolCall) requestsEscalation() bool {
	return strings.Contains(c.arguments, "require_escalated") || strings.Contains(c.arguments, "with_additional_permissions")
}

// mayRequestWhileRunning reports whether the call may await approval although a recent process exists.
// An escalation may, because start times are imprecise and the process may belong to the previous call.
func (c *toolCall) mayRequestWhileRunning() bool {
	return c.tool != shellTool || c.isRepeatable || c.requestsEscalation()
}

// findRequester returns the pending call that most likely requests approval.
func (c *toolCall) findRequester() *toolCall {
	calls := c.listCalls()
	return calls[max(slices.IndexFunc(calls, (*toolCall).requestsEscalation), 0)]
}

// listCalls returns c followed by c.otherCalls.
func (c *toolCall) listCalls() []*toolCall { return append([]*toolCall{c}, c.otherCalls...) }
