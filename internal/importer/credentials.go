package importer

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/placeholder"
)

// vault takes the credentials out of what was typed, and puts a ${VARIABLE} in their place.
type vault struct {
	namespace string
	// values are by variable.
	values map[string]string
}

// keep returns the mark that stands for a value.
func (v *vault) keep(thing, value string) string {
	name := unique(variableName(v.namespace, thing), func(name string) bool { return cmp.Or(v.values[name], value) != value })
	v.values[name] = value
	return "${" + name + "}"
}

func namesVariable(text string) bool { return len(placeholder.Names(placeholder.Variable, text)) > 0 }

const secretName = `(?i:[\w.-]*(?:token|secret|password|passwd|pass|pwd|key|auth|authorization|bearer|credentials?|cookie|signature)|pat|sig|code)`

var (
	secretFlag = regexp.MustCompile(`^--?(` + secretName + `)$`)
	// Each of these has a group for the name, and then one for the value.
	secretForms = []*regexp.Regexp{
		regexp.MustCompile(`(://)[^/\s:@]*:([^/\s]+)@`),
		regexp.MustCompile(`(?i)(https?://)([^/\s@]+)@`),
		regexp.MustCompile(`(?:^|[^\w.-])(` + secretName + `)["']?\s*(?:=|:\s|":)\s*["']?(?i:bearer |basic |token )?([^\s&;"']+)`),
		regexp.MustCompile(`(?i)(bearer|authorization:) ?([^\s&;"']{8,})`),
		regexp.MustCompile(`(?:^|\s)--?(` + secretName + `)\s+["']?([^\s"'-][^\s"']*)`),
	}
	longWord  = regexp.MustCompile(`()([\w+-]{20,}(?:\.[\w-]{20,})*=*)`)
	keyLike   = regexp.MustCompile(`[A-Za-z0-9]{16}|^[[:xdigit:]]{8}(-[[:xdigit:]]+){4}$`)
	hasDigits = regexp.MustCompile(`\d.*[A-Za-z].*\d`)
)

// scrub takes out of a text whatever is named like a credential or looks like a
// key. decode gives the value that a match spells.
func (v *vault) scrub(text string, decode func(string) string) string {
	for _, form := range slices.Concat(secretForms, []*regexp.Regexp{longWord}) {
		matches := form.FindAllStringSubmatchIndex(text, -1)
		for i := len(matches) - 1; i >= 0; i-- {
			m := matches[i]
			name, value := text[m[2]:m[3]], text[m[4]:m[5]]
			random := keyLike.MatchString(value) && hasDigits.MatchString(value)
			if strings.Contains(value, "${") || strings.HasSuffix(text[:m[4]], "${") || form == longWord && !random {
				continue
			}
			if name == "://" {
				name = "password"
			} else if name == "" || strings.HasSuffix(name, "/") {
				name = "token"
			}
			text = text[:m[4]] + v.keep(name, decode(value)) + text[m[5]:]
		}
	}
	return text
}

// command leaves the program, and the words that name a file.
func (v *vault) command(words []string) []string {
	scrubbed := []string{words[0]}
	for i, word := range words[1:] {
		_, absent := os.Stat(word)
		switch flag := secretFlag.FindStringSubmatch(words[i]); {
		case absent == nil, word == "":
		case flag != nil && !strings.HasPrefix(word, "-") && !namesVariable(word):
			word = v.keep(flag[1], word)
		default:
			word = v.scrub(word, func(value string) string { return value })
		}
		scrubbed = append(scrubbed, word)
	}
	return scrubbed
}

// url decodes what it takes out, since a variable is escaped when it is filled in.
func (v *vault) url(address string) string {
	return v.scrub(address, func(value string) string {
		if decoded, err := url.PathUnescape(value); err == nil {
			return decoded
		}
		return value
	})
}

var (
	publicHeader = regexp.MustCompile(`(?i)^(accept.*|content-type|user-agent|.*version)$`)
	authScheme   = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
)

// headers takes every value for a credential, unless it names a variable or the header is known to hold none.
func (v *vault) headers(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); name == "" || value == "" {
			return nil, errors.New("write a header as 'Name: value'")
		}
		if scheme := authScheme.FindString(value); !namesVariable(value) && !publicHeader.MatchString(name) {
			thing := name
			if scheme != "" {
				thing = "token"
			}
			value = scheme + v.keep(thing, value[len(scheme):])
		}
		headers[name] = value
	}
	return headers, nil
}

// unsay takes the values out of the remarks and defaults in which a server repeats them.
func (v *vault) unsay(n *node) {
	for _, item := range n.list() {
		v.unsay(item)
	}
	for key, member := range n.all() {
		v.unsay(member)
		for name, value := range v.values {
			switch text := n.get(key).text(); {
			case len(value) < 4 || !strings.Contains(text, value):
			case key == "default":
				n.set(key, nil)
			case key == "description" || key == "title":
				n.set(key, newScalar(strings.ReplaceAll(text, value, "${"+name+"}")))
			}
		}
	}
}
