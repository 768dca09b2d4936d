package cli

type checkCmds struct {
	Lint lintCmd `cmd:"" help:"Find what makes skills hard to route to, unsafe or unable to run."`
	Test testCmd `cmd:"" help:"Run a skill alone against mocks, or a failed step of a run again."`
}
