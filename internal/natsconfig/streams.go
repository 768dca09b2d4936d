package natsconfig

import "github.com/skillbus/skillbus/internal/wire"

// Streams are those of a bus, without the namespaces' queues.
func Streams(p wire.Prefix) []string {
	streams := []string{"KV_" + p.Stream("REGISTRY")}
	for _, name := range []string{"TRACE", "REQUESTS", "RESULTS", "INPUTS", "TURNS", "VALUES", "LIST", "CACHE", "THINK"} {
		streams = append(streams, p.Stream(name))
	}
	return streams
}
