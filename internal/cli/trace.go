package cli

type traceCmd struct {
	Tail   tailCmd   `cmd:"" help:"Follow the trace's records. On a folder that is not served, print them all."`
	Key    keyCmd    `cmd:"" help:"Print the public keys that the bus's routers have signed with. Keep them elsewhere."`
	Export exportCmd `cmd:"" help:"Write runs as one signed bundle."`
	Verify verifyCmd `cmd:"" help:"Check that a bundle is whole and signed by the given keys. It needs no bus."`
	Replay replayCmd `cmd:"" help:"Replay a bundle, or try a change on its requests. Nothing is run."`
	Erase  eraseCmd  `cmd:"" help:"Remove one user's ended runs for good, and record that."`
}
