package cli

type checkCmds struct{}
