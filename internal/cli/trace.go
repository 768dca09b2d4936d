package cli

type traceCmd struct {
	Tail   tailCmd   `cmd:"" help:"Follow the trace's records. On a folder that is not served, print them all."`
	Replay replayCmd `cmd:"" help:"Replay a bundle, or try a change on its requests. Nothing is run."`
}
