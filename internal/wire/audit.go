package wire

import "strings"

// A bundle can be far larger than a message, and an erasure can take minutes. So the asker
// pulls parts from the router that has begun the work, until that sends its answer.

// MoreHeader on a part of a bundle, which may be empty, names the subject on which to ask
// for the next. The reply that has none is the answer itself.
const MoreHeader = "Skillbus-More"

// Audit is where a caller asks about its own runs.
func (p Prefix) Audit(caller, verb string) string { return p.Subject("audit", caller, verb) }

// AuditAs is where an auditor or an admin asks about those of all callers.
func (p Prefix) AuditAs(role Role, verb string) string { return p.Subject(string(role), verb) }

// MayAnswerAudit is MayReplyTo, for a subject of Audit or AuditAs.
func (p Prefix) MayAnswerAudit(reply, subject string) bool {
	for _, role := range []Role{AuditorRole, AdminRole} {
		if strings.HasPrefix(subject, p.AuditAs(role, "")) {
			reply = strings.TrimPrefix(reply, Login{Prefix: p, Role: role}.Inbox()+".")
			return p.MayReplyTo(reply, p.Subject("audit", ""))
		}
	}
	return p.MayReplyTo(reply, subject)
}
