package format

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"text/template"
	"text/template/parse"
)

// A fieldChecker follows the types of package schema through a template, including the branches
// that no session reaches. A nil reflect.Type is a type that is known only at run time.
type fieldChecker struct {
	definitions  *template.Template
	root         reflect.Type
	usedFields   map[string]bool // of root
	checkedCalls map[templateCall]bool
	err          error // the first one
}

type templateCall struct {
	name     string
	argument reflect.Type
}

// A templateScope holds the types of the dot and of the variables.
type templateScope struct {
	dot       reflect.Type
	variables map[string]reflect.Type
}

// checkTemplateFields returns the fields of root that parsed uses, or an error for a field that does not exist.
func checkTemplateFields(parsed *template.Template, root reflect.Type) (map[string]bool, error) {
	c := fieldChecker{definitions: parsed, root: root, usedFields: map[string]bool{}, checkedCalls: map[templateCall]bool{}}
	c.checkCall(templateCall{parsed.Name(), root})
	return c.usedFields, c.err
}

func (c *fieldChecker) checkCall(call templateCall) {
	definition := c.definitions.Lookup(call.name)
	switch {
	case definition == nil:
		c.err = cmp.Or(c.err, fmt.Errorf("template %q is not defined", call.name))
	case !c.checkedCalls[call]:
		c.checkedCalls[call] = true
		c.checkList(definition.Root, templateScope{call.argument, map[string]reflect.Type{"$": call.argument}})
	}
}

func (c *fieldChecker) checkList(list *parse.ListNode, scope templateScope) {
	if list == nil {
		return
	}
	scope.variables = maps.Clone(scope.variables)
	for _, node := range list.Nodes {
		if branch := getBranch(node); branch != nil {
			c.checkBranch(branch, scope)
		}
		switch node := node.(type) {
		case *parse.ActionNode:
			result := c.checkPipeline(node.Pipe, scope)
			if len(node.Pipe.Decl) == 0 {
				c.useWholeValue(result)
			}
		case *parse.TemplateNode:
			c.checkCall(templateCall{node.Name, c.checkPipeline(node.Pipe, scope)})
		}
	}
}

func (c *fieldChecker) checkBranch(branch *parse.BranchNode, scope templateScope) {
	scope.variables = maps.Clone(scope.variables)
	operand := c.checkPipeline(branch.Pipe, scope)
	c.checkList(branch.ElseList, scope)
	switch branch.Type() {
	case parse.NodeWith:
		scope.dot = operand
	case parse.NodeRange:
		c.useWholeValue(operand)
		scope.dot = getElementType(operand)
		for _, variable := range branch.Pipe.Decl {
			scope.variables[variable.Ident[0]] = scope.dot
		}
		if len(branch.Pipe.Decl) == 2 {
			scope.variables[branch.Pipe.Decl[0].Ident[0]] = reflect.TypeFor[int]()
		}
	default:
	}
	c.checkList(branch.List, scope)
}

func getElementType(container reflect.Type) reflect.Type {
	if container == nil || container.Kind() != reflect.Slice {
		return nil
	}
	return container.Elem()
}

// checkPipeline returns the type of the result, and declares the variables of pipe in scope.
func (c *fieldChecker) checkPipeline(pipe *parse.PipeNode, scope templateScope) reflect.Type {
	if pipe == nil {
		return nil
	}
	var result reflect.Type
	for _, command := range pipe.Cmds {
		c.useWholeValue(result)
		result = c.checkCommand(command, scope)
	}
	for _, variable := range pipe.Decl {
		scope.variables[variable.Ident[0]] = result
	}
	return result
}

func (c *fieldChecker) checkCommand(command *parse.CommandNode, scope templateScope) reflect.Type {
	function, isCall := command.Args[0].(*parse.IdentifierNode)
	if !isCall {
		return c.checkOperand(command.Args[0], scope)
	}
	var argumentTypes []reflect.Type
	for _, argument := range command.Args[1:] {
		argumentType := c.checkOperand(argument, scope)
		c.useWholeValue(argumentType)
		argumentTypes = append(argumentTypes, argumentType)
	}
	if len(argumentTypes) == 0 {
		return nil
	}
	switch function.Ident {
	case "slice":
		return argumentTypes[0]
	case "index":
		return c.checkIndexes(argumentTypes[0], command.Args[2:])
	}
	return nil
}

func (c *fieldChecker) checkIndexes(container reflect.Type, keys []parse.Node) reflect.Type {
	for _, key := range keys {
		if name, isName := key.(*parse.StringNode); isName {
			container = c.checkPath(container, []string{name.Text})
		} else {
			container = getElementType(container)
		}
	}
	return container
}

func (c *fieldChecker) checkOperand(node parse.Node, scope templateScope) reflect.Type {
	switch node := node.(type) {
	case *parse.DotNode:
		return scope.dot
	case *parse.FieldNode:
		return c.checkPath(scope.dot, node.Ident)
	case *parse.VariableNode:
		return c.checkPath(scope.variables[node.Ident[0]], node.Ident[1:])
	case *parse.ChainNode:
		return c.checkPath(c.checkOperand(node.Node, scope), node.Field)
	case *parse.PipeNode:
		return c.checkPipeline(node, scope)
	}
	return nil
}

// checkPath returns the type of the field that path selects in owner.
func (c *fieldChecker) checkPath(owner reflect.Type, path []string) reflect.Type {
	if owner == nil || len(path) == 0 {
		return owner
	}
	if owner == c.root {
		c.usedFields[path[0]] = true
	}
	if owner.Kind() != reflect.Struct {
		c.err = cmp.Or(c.err, fmt.Errorf("unknown field %q: the value before it is not an object", path[0]))
		return nil
	}
	var names []string
	for field := range owner.Fields() {
		name, _ := parseJSONTag(field)
		if name == path[0] {
			return c.checkPath(field.Type, path[1:])
		}
		names = append(names, name)
	}
	c.err = cmp.Or(c.err, fmt.Errorf("unknown field %q; use %s", path[0], strings.Join(names, ", ")))
	return nil
}

// useWholeValue records every field as used if valueType is the root.
func (c *fieldChecker) useWholeValue(valueType reflect.Type) {
	if valueType != c.root {
		return
	}
	for field := range valueType.Fields() {
		name, _ := parseJSONTag(field)
		c.usedFields[name] = true
	}
}
