package natsconfig

import (
	"fmt"
	"strings"
)

// quote writes a string of the server's config language, which has fewer escapes than Go.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c == 0x7f:
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// Server is a whole config in one file, passwords and all.
func (p *Plan) Server() string { return p.server(p.account()) }

func (p *Plan) server(account string) string {
	system := p.Users[len(p.Users)-1]
	return fmt.Sprintf(`listen: %s

jetstream {
  store_dir: %s
  max_file_store: %d
  # By default the server syncs every two minutes, so a power cut could repeat a side effect.
  sync_interval: always
}

system_account: SYS
accounts {
  SYS {users: [{user: %s, password: %s}]}
  %s
}
`, quote(p.settings.Listen), quote(p.settings.StoreDir), p.settings.Storage, quote(system.User), quote(system.Password),
		strings.ReplaceAll(strings.TrimSpace(account), "\n", "\n  "))
}

// account is an entry of a server's accounts block. The passwords are random, so
// bcrypt would add little but its cost, which every client pays at each reconnect.
func (p *Plan) account() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: {\n  # Routers refuse new work shortly before this is reached. It counts every replica.\n", quote(p.Account))
	fmt.Fprintf(&b, "  jetstream: {max_file: %d}\n  users: [\n", p.MaxFile)
	allow := func(verb string, subjects []string) {
		fmt.Fprintf(&b, "      %s: {allow: [\n", verb)
		for _, subject := range subjects {
			fmt.Fprintf(&b, "        %s\n", quote(subject))
		}
		b.WriteString("      ]}\n")
	}
	for _, u := range p.Users[:len(p.Users)-1] {
		fmt.Fprintf(&b, "    # For %s. Its inbox prefix is %s\n    {user: %s, password: %s", u.For, u.Inbox, quote(u.User), quote(u.Password))
		if u.Publish == nil {
			b.WriteString("}\n")
			continue
		}
		b.WriteString(", permissions: {\n")
		allow("publish", u.Publish)
		allow("subscribe", u.Subscribe)
		b.WriteString("    }}\n")
	}
	b.WriteString("  ]\n}\n")
	return b.String()
}

func (u *User) env(url string) string {
	var b strings.Builder
	for _, v := range [][2]string{{"NATS_URL", url}, {"NATS_USER", u.User}, {"NATS_PASSWORD", u.Password}, {"NATS_INBOX_PREFIX", u.Inbox}} {
		if !plain(v[1]) {
			v[1] = "'" + strings.ReplaceAll(v[1], "'", `'\''`) + "'"
		}
		fmt.Fprintf(&b, "%s=%s\n", v[0], v[1])
	}
	return b.String()
}
