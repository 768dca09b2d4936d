// Package natsconfig gives each role of a bus the least NATS rights that it needs,
// and writes them as a server's config with a context for each user.
package natsconfig

import (
	"slices"
	"strings"

	"github.com/skillbus/skillbus/internal/wire"
)

// Rights are the subjects that a user may use. Nil means all.
type Rights struct {
	Publish   []string `json:"publish,omitempty"`
	Subscribe []string `json:"subscribe,omitempty"`
}

// WhoAmI is where the server tells a user its own rights.
const WhoAmI = "$SYS.REQ.USER.INFO"

// RightsOf is what a login needs on a bus with these namespaces.
func RightsOf(login wire.Login, namespaces []string) (r Rights) {
	p := login.Prefix
	switch login.Role {
	case wire.RouterRole:
		r = routerRights(p, namespaces)
	case wire.WorkerRole:
		r = workerRights(p, login.Names)
	case wire.CallerRole:
		r = callerRights(p, login.Names[0])
	case wire.AuditorRole:
		trace := p.TraceStream()
		r.Publish = slices.Concat(pull(trace, "*"), []string{
			api("STREAM.INFO", trace), api("STREAM.MSG.GET", trace), api("CONSUMER.CREATE", trace, ">"), api("CONSUMER.DELETE", trace, "*"),
			p.AuditAs(wire.AuditorRole, ">"),
		})
		r.Subscribe = []string{p.Subject("trace", ">")}
	default:
		return Rights{}
	}
	r.Publish = append(r.Publish, WhoAmI)
	if login.Role != wire.RouterRole {
		r.Subscribe = append(r.Subscribe, login.Inbox()+".>")
	}
	return r
}

func api(tokens ...string) string { return "$JS.API." + strings.Join(tokens, ".") }

// pull is what it takes to read from a consumer that exists. An ack's subject has
// two forms. Each is spelled out to its length, or one would also match the other
// form of any stream's acks.
func pull(stream, consumer string) []string {
	return []string{
		api("CONSUMER.INFO", stream, consumer), api("CONSUMER.MSG.NEXT", stream, consumer),
		"$JS.ACK." + stream + "." + consumer + ".*.*.*.*.*", "$JS.ACK.*.*." + stream + "." + consumer + ".*.*.*.*.>",
	}
}

func callerRights(p wire.Prefix, caller string) Rights {
	r := Rights{Publish: []string{
		p.Subject("requests", caller), p.Subject("ask", caller), p.Subject("runs", caller, "*"), p.Subject("catalog", caller, "*"),
		p.Audit(caller, ">"),
	}}
	if caller == wire.DefaultCaller {
		r.Publish = append(r.Publish, p.Subject("requests"), p.Subject("ask"))
	}
	for _, kind := range []string{"results", "trace"} {
		// One consumer on each stream, named for the caller. The server holds its
		// filter to the one in the subject that creates it.
		stream, own := p.Stream(strings.ToUpper(kind)), p.Subject(kind, caller, "*")
		r.Publish = append(append(r.Publish, api("CONSUMER.CREATE", stream, caller, own), api("CONSUMER.DELETE", stream, caller)), pull(stream, caller)...)
		r.Subscribe = append(r.Subscribe, p.Subject(kind, caller, ">"))
	}
	return r
}

// workerRights include retire: whoever may register any version of a namespace's
// skills already decides which one runs.
func workerRights(p wire.Prefix, namespaces []string) Rights {
	r := Rights{Subscribe: []string{p.RollCall()}}
	for _, namespace := range namespaces {
		r.Publish = append(append(r.Publish, p.Worker(namespace, "*")), pull(p.QueueStream(namespace), "*")...)
		r.Subscribe = append(r.Subscribe, p.Abort(namespace), p.Wake(namespace))
	}
	return r
}

// Streams are those of a bus, without the namespaces' queues.
func Streams(p wire.Prefix) []string {
	streams := []string{"KV_" + p.Stream("REGISTRY")}
	for _, name := range []string{"TRACE", "REQUESTS", "RESULTS", "INPUTS", "TURNS", "VALUES", "LIST", "REMOVALS", "CACHE", "THINK"} {
		streams = append(streams, p.Stream(name))
	}
	return streams
}

// routerRights delete no stream, cannot purge the trace, and never take back the record of a removal.
func routerRights(p wire.Prefix, namespaces []string) Rights {
	r := Rights{
		Publish:   []string{p.Subject(">"), p.Inboxes() + ".>", "$KV." + p.Stream("REGISTRY") + ".>", api("INFO")},
		Subscribe: []string{p.Subject(">"), p.Inboxes() + ".>", "$SRV.>"},
	}
	for _, stream := range Streams(p) {
		r.Publish = slices.Concat(r.Publish, pull(stream, "*"), []string{
			api("STREAM.INFO", stream), api("STREAM.CREATE", stream), api("STREAM.MSG.GET", stream),
			api("DIRECT.GET", stream), api("DIRECT.GET", stream, ">"), api("CONSUMER.LIST", stream),
			api("CONSUMER.CREATE", stream, ">"), api("CONSUMER.DELETE", stream, "*"), "$JS.FC." + stream + ".>", "$JS.FC.*.*." + stream + ".>",
		})
		if stream == p.Stream("REMOVALS") {
			continue
		}
		r.Publish = append(r.Publish, api("STREAM.MSG.DELETE", stream))
		if stream != p.TraceStream() {
			r.Publish = append(r.Publish, api("STREAM.UPDATE", stream), api("STREAM.PURGE", stream))
		}
	}
	for _, namespace := range namespaces {
		stream := p.QueueStream(namespace)
		r.Publish = append(r.Publish, api("STREAM.INFO", stream), api("STREAM.CREATE", stream),
			api("CONSUMER.INFO", stream, "*"), api("CONSUMER.CREATE", stream, ">"))
	}
	return r
}
