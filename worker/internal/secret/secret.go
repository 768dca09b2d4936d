// Package secret keeps the values of a skill's environment variables out of what
// goes to the trace.
package secret

import (
	"os"
	"slices"
	"strings"
)

// Set is some variables and their values.
type Set struct{ secrets []variable }

type variable struct{ name, value string }

// Of reads the named variables. It leaves out values so short that they would
// match ordinary text.
func Of(names []string) Set {
	var secrets []variable
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); len(value) >= 4 {
			secrets = append(secrets, variable{name, value})
		}
	}
	// The longest comes first, since one value may hold another.
	slices.SortStableFunc(secrets, func(a, b variable) int { return len(b.value) - len(a.value) })
	return Set{secrets}
}

// Longest is the size of the longest value.
func (s Set) Longest() int {
	if len(s.secrets) == 0 {
		return 0
	}
	return len(s.secrets[0].value)
}

// Hide puts ${NAME} in place of each value.
func (s Set) Hide(text string) string { return s.HideFrom(text, 0) }

// HideFrom is Hide for the text from an offset on. It also hides a value that
// begins before the offset.
func (s Set) HideFrom(text string, from int) string {
	var hidden strings.Builder
	for at := 0; at < len(text); {
		part, size := text[at:at+1], 1
		if i := slices.IndexFunc(s.secrets, func(v variable) bool { return strings.HasPrefix(text[at:], v.value) }); i >= 0 {
			part, size = "${"+s.secrets[i].name+"}", len(s.secrets[i].value)
		}
		if at += size; at > from {
			hidden.WriteString(part)
		}
	}
	return hidden.String()
}
