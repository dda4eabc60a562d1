package format

import (
	"errors"
	"html"
	"reflect"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode"

	"agentsview/report"
	"agentsview/report/schema"
)

// printFunction ends the pipeline of every action that prints. Values stay unescaped until they reach it.
const printFunction = "printEscaped"

// A Template is a user's Go template over the fields of the JSON. It is not safe for concurrent use.
type Template struct {
	parsed     *template.Template
	usedFields map[string]bool
	output     templateOutput
}

// ParseStatusTemplate parses a template over the JSON of status.
func ParseStatusTemplate(text string) (*Template, error) {
	return parseTemplate(text, reflect.TypeFor[schema.Status]())
}

// ParseRowTemplate parses a template over the JSON of one session.
func ParseRowTemplate(text string) (*Template, error) {
	return parseTemplate(text, reflect.TypeFor[schema.Session]())
}

func parseTemplate(text string, root reflect.Type) (*Template, error) {
	t := &Template{}
	functions := listTemplateFunctions()
	parsed, err := template.New("").Option("missingkey=zero").Funcs(functions).Parse(text)
	if err != nil {
		return nil, simplifyTemplateError(err)
	}
	t.usedFields, err = checkTemplateFields(parsed, root)
	if err != nil {
		return nil, err
	}
	for _, definition := range parsed.Templates() {
		escapeActions(definition.Root)
	}
	t.parsed = parsed.Funcs(template.FuncMap{printFunction: t.output.printValue})
	return t, nil
}

// simplifyTemplateError removes the empty template name from a message of text/template.
func simplifyTemplateError(err error) error {
	return errors.New(strings.NewReplacer("template: :", "line ", `executing "" `, "").Replace(err.Error()))
}

// UsesField reports whether the output may depend on the named top-level field.
func (t *Template) UsesField(name string) bool { return t.usedFields[name] }

// escapeActions appends printFunction to each action in list that prints a value.
func escapeActions(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if branch := getBranch(node); branch != nil {
			escapeActions(branch.List)
			escapeActions(branch.ElseList)
		}
		action, isAction := node.(*parse.ActionNode)
		if isAction && len(action.Pipe.Decl) == 0 && !isStringConstant(action.Pipe) {
			call := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(printFunction)}}
			action.Pipe.Cmds = append(action.Pipe.Cmds, call)
		}
	}
}

// getBranch returns nil unless node is an if, a with or a range.
func getBranch(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	}
	return nil
}

// isStringConstant is true for an action such as {{"\t"}}, which is the user's own text.
func isStringConstant(pipe *parse.PipeNode) bool {
	return len(pipe.Cmds) == 1 && pipe.Cmds[0].Args[0].Type() == parse.NodeString
}

// execute returns the output for record, a value of package schema, without a final newline.
func (t *Template) execute(page Page, record reflect.Value) (string, error) {
	t.output = templateOutput{page: page}
	err := t.parsed.Execute(&t.output.markup, newTemplateValue(record))
	if err != nil {
		return "", simplifyTemplateError(err)
	}
	return strings.TrimSuffix(t.output.finished.String()+t.output.markup.String(), "\n"), nil
}

// A templateOutput interleaves the template's own text with escaped values.
type templateOutput struct {
	page     Page
	finished strings.Builder
	markup   strings.Builder // the template's own text since the last value
}

// printValue appends value itself, and returns "" so that text/template adds nothing to the markup.
func (o *templateOutput) printValue(value templateValue) string {
	text := strings.Map(dropControlRune, formatTemplateValue(value)) // printf can build any rune from a byte of a title
	o.finished.WriteString(o.page.terminateMarkup(o.markup.String()))
	o.finished.WriteString(o.page.escapeValue(o.page.Theme.convertGlyphs(text)))
	o.markup.Reset()
	return ""
}

// dropControlRune keeps tabs and newlines, which can only come from the template.
func dropControlRune(r rune) rune {
	if unicode.IsControl(r) && r != '\t' && r != '\n' {
		return -1
	}
	return r
}

func (p Renderer) escapeValue(text string) string {
	if p.Dialect == Pango {
		return html.EscapeString(text) // also escapes quotes, because a template can put a value in an attribute
	}
	return p.escapeText(p.neutralizeText(text))
}

// terminateMarkup makes the metacharacters at the end of markup literal, so that a following value cannot complete a directive.
func (p Renderer) terminateMarkup(markup string) string {
	metacharacters := map[Dialect]string{Tmux: "#", Zsh: "%", Pango: "&<", AnyPrompt: "$\\%!#"}[p.Dialect]
	head := strings.TrimRight(markup, metacharacters)
	tail := markup[len(head):]
	if p.Dialect == Tmux || p.Dialect == Zsh {
		tail = tail[len(tail)/2:] // a doubled metacharacter already stands for one
	}
	return head + p.escapeValue(tail)
}

// RenderTemplate returns the status line that t defines, with its newline.
// It appends the failed sources, unless t reads the problems itself.
func (s Status) RenderTemplate(t *Template, snapshot *report.Snapshot) (string, error) {
	text, err := t.execute(s.Page, reflect.ValueOf(JSON{Privacy: s.Privacy}.newStatusJSON(snapshot)))
	if err != nil {
		return "", err
	}
	text = strings.ReplaceAll(text, "\n", " ")
	failedSources := s.renderLine(s.neutralizeMarkup(formatFailedSources(snapshot)))
	if failedSources != "" && !t.UsesField("problems") {
		text = strings.TrimPrefix(text+" "+failedSources, " ")
	}
	if s.Dialect == Pango {
		return s.renderWaybarModule(text, snapshot), nil
	}
	return text + "\n", nil
}

// RenderTemplate returns the output of t for each session, in the order of the list.
func (l List) RenderTemplate(t *Template, snapshot *report.Snapshot) (string, error) {
	var out strings.Builder
	for record := range (JSON{Privacy: l.Privacy}).iterateSessionJSON(snapshot, l.Group) {
		row, err := t.execute(l.Page, reflect.ValueOf(record))
		if err != nil {
			return "", err
		}
		out.WriteString(row + "\n")
	}
	return out.String(), nil
}
