// Package placeholder reads the {argument} and ${VARIABLE} marks in a manifest's text.
package placeholder

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Kind is what a part of a text stands for.
type Kind int

// The kinds of part.
const (
	Literal Kind = iota
	Argument
	Variable
)

// Part is literal text, or the name of an argument or a variable.
type Part struct {
	Kind Kind
	Text string
}

// Braces around anything else, such as JSON, are literal.
var mark = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}|\{([\pL\pN_$@][\pL\pN_$@.\[\]-]*)\}`)

// Split cuts a text at its marks. No part is empty.
func Split(text string) []Part {
	var parts []Part
	at := 0
	for _, m := range mark.FindAllStringSubmatchIndex(text, -1) {
		if m[0] > at {
			parts = append(parts, Part{Literal, text[at:m[0]]})
		}
		if at = m[1]; m[2] >= 0 {
			parts = append(parts, Part{Variable, text[m[2]:m[3]]})
		} else {
			parts = append(parts, Part{Argument, text[m[4]:m[5]]})
		}
	}
	if at < len(text) {
		parts = append(parts, Part{Literal, text[at:]})
	}
	return parts
}

// Names lists the arguments or the variables that the texts name.
func Names(kind Kind, texts ...string) []string {
	var names []string
	for _, text := range texts {
		for _, part := range Split(text) {
			if part.Kind == kind {
				names = append(names, part.Text)
			}
		}
	}
	return names
}

// Whole returns the argument's name if the text is one {argument} and no more.
func Whole(text string) (string, bool) {
	if parts := Split(text); len(parts) == 1 && parts[0].Kind == Argument {
		return parts[0].Text, true
	}
	return "", false
}

// Lookup reads a variable, without the line break that a file leaves after a
// secret. An empty one counts as unset, as CI systems pass a missing secret.
func Lookup(name string) (string, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

// Expand fills in the variables of a text that takes no arguments.
func Expand(text string) (string, error) {
	return Fill(text, func(name string) (string, error) { return "{" + name + "}", nil })
}

// Fill fills in variables and arguments in one pass, so no value is read for marks.
func Fill(text string, argument func(name string) (string, error)) (string, error) {
	var filled strings.Builder
	for _, part := range Split(text) {
		value, err := part.Value(argument)
		if err != nil {
			return "", err
		}
		filled.WriteString(value)
	}
	return filled.String(), nil
}

// Value is what the part stands for.
func (p Part) Value(argument func(name string) (string, error)) (string, error) {
	switch p.Kind {
	case Argument:
		return argument(p.Text)
	case Variable:
		return Lookup(p.Text)
	}
	return p.Text, nil
}
