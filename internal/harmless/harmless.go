// Package harmless makes text from a skill or a model safe to show to a person.
package harmless

import (
	"fmt"
	"strings"
	"unicode"
)

// Text spells out the characters by which a value could move the cursor or
// reorder text, and so disguise what is being approved.
func Text(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
