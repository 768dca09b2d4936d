package cli

type authorCmds struct{}
