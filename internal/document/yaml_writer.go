package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/skillbus/skillbus/internal/jsonx"
)

var errExpansion = errors.New("the YAML nests too deeply, or its aliases expand too far")

// yamlWriter writes YAML as JSON, line for line. It works on the syntax tree
// because decoding would lose the lines, and respell 1.10 as 1.1 and 0644 as 420.
type yamlWriter struct {
	bytes.Buffer
	line    int
	anchors map[string]ast.Node
	budget  int
}

var signedExponent = regexp.MustCompile(`^-?\d+[eE][+-]\d+$`)

func (w *yamlWriter) reach(node ast.Node) {
	for ; w.line < node.GetToken().Position.Line; w.line++ {
		w.WriteByte('\n')
	}
}

// target looks through anchors and aliases.
func (w *yamlWriter) target(node ast.Node) (ast.Node, error) {
	switch n := node.(type) {
	case *ast.AnchorNode:
		w.anchors[n.Name.GetToken().Value] = n.Value
		return n.Value, nil
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if anchored, ok := w.anchors[name]; ok {
			return anchored, nil
		}
		return nil, fmt.Errorf("*%s refers to no anchor; put text that starts with * in quotes", name)
	}
	return node, nil
}

func (w *yamlWriter) write(node ast.Node, depth int) error {
	if depth > maxDepth || w.Len() > w.budget {
		return errExpansion
	}
	w.reach(node)
	node, err := w.target(node)
	if err != nil {
		return err
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		return w.writeMapping(n, depth)
	case *ast.SequenceNode:
		w.WriteByte('[')
		for i, item := range n.Values {
			if i > 0 {
				w.WriteByte(',')
			}
			if err := w.write(item, depth+1); err != nil {
				return err
			}
		}
		w.WriteByte(']')
	case *ast.TagNode:
		if n.Start.Value != "!!str" {
			return fmt.Errorf("the tag %s is not supported; put text that starts with ! in quotes", n.Start.Value)
		}
		w.Write(jsonx.Must(n.Value.GetToken().Value))
	case *ast.NullNode:
		w.WriteString("null")
	case *ast.BoolNode:
		w.Write(jsonx.Must(n.Value))
	case *ast.LiteralNode:
		w.Write(jsonx.Must(n.Value.Value))
	default:
		spelling := node.GetToken().Value
		// The parser takes 1e-7 for text. Without a sign, as in a hash such as 12e45, that is likelier.
		small := node.GetToken().Type == token.StringType && signedExponent.MatchString(spelling)
		if t := node.Type(); (t == ast.IntegerType || t == ast.FloatType || small) && json.Valid([]byte(spelling)) {
			w.WriteString(spelling)
		} else {
			w.Write(jsonx.Must(spelling))
		}
	}
	return nil
}

func (w *yamlWriter) writeMapping(n *ast.MappingNode, depth int) error {
	pairs, err := w.merged(n, depth)
	if err != nil {
		return err
	}
	w.WriteByte('{')
	for i, pair := range pairs {
		if i > 0 {
			w.WriteByte(',')
		}
		w.reach(pair.Key)
		w.Write(jsonx.Must(pair.Key.GetToken().Value))
		w.WriteByte(':')
		if err := w.write(pair.Value, depth+1); err != nil {
			return err
		}
	}
	w.WriteByte('}')
	return nil
}

// merged lists a mapping's own pairs, then those from "<<" that it does not set.
func (w *yamlWriter) merged(n *ast.MappingNode, depth int) ([]*ast.MappingValueNode, error) {
	// Merging can take long and write little, so each pair counts as some bytes.
	if w.budget -= 4 * (len(n.Values) + 1); depth > maxDepth || w.Len() > w.budget {
		return nil, errExpansion
	}
	var pairs []*ast.MappingValueNode
	var sources []ast.Node
	for _, pair := range n.Values {
		if !pair.Key.IsMergeKey() {
			pairs = append(pairs, pair)
		} else if list, ok := pair.Value.(*ast.SequenceNode); ok {
			sources = append(sources, list.Values...)
		} else {
			sources = append(sources, pair.Value)
		}
	}
	for _, source := range sources {
		source, err := w.target(source)
		if err != nil {
			return nil, err
		}
		mapping, ok := source.(*ast.MappingNode)
		if !ok {
			return nil, errors.New("<< takes aliases of other mappings")
		}
		inherited, err := w.merged(mapping, depth+1)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, inherited...)
	}
	if len(sources) == 0 {
		return pairs, nil
	}
	set := map[string]bool{}
	return slices.DeleteFunc(pairs, func(pair *ast.MappingValueNode) bool {
		key := pair.Key.GetToken().Value
		overridden := set[key]
		set[key] = true
		return overridden
	}), nil
}
