package jsondoc

import (
	"time"

	"github.com/valyala/fastjson"
)

var treeParsers fastjson.ParserPool

// A Tree is a parsed JSON value. A method of a missing value returns a zero value.
type Tree = *fastjson.Value

// VisitTree parses data and returns the result of visit, or false for a syntax error. The tree is valid only during visit.
// For a scan that reads many fields of many lines, this single pass is three times as fast as gjson's validation and searches.
func VisitTree(data []byte, visit func(root Tree) (isValid bool)) bool {
	parser := treeParsers.Get()
	defer treeParsers.Put(parser)
	root, err := parser.ParseBytes(data)
	return err == nil && visit(root)
}

// GetTime is ParseTime for the member key of a tree.
func GetTime(tree Tree, key string) time.Time {
	var parsed time.Time
	err := parsed.UnmarshalText(tree.GetStringBytes(key))
	if err != nil {
		return FromUnixMilli(tree.GetInt64(key))
	}
	return parsed
}

// AppendTree appends the compact JSON of tree to buffer, or nothing for a missing value.
func AppendTree(buffer []byte, tree Tree) []byte {
	if tree == nil {
		return buffer
	}
	return tree.MarshalTo(buffer)
}
