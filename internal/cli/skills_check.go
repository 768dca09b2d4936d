package cli

type checkCmds struct {
	Lint lintCmd `cmd:"" help:"Find what makes skills hard to route to, unsafe or unable to run."`
}
