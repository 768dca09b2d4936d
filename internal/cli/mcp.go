package cli

import "errors"

type mcpCmd struct{}

func (*mcpCmd) Run() error { return errors.ErrUnsupported }
