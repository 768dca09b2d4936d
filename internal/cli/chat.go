package cli

import "errors"

type chatCmd struct{}

func (*chatCmd) Run() error { return errors.ErrUnsupported }
