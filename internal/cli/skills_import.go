package cli

type importCmds struct{}
