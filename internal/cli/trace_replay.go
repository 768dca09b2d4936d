package cli

import "errors"

type replayCmd struct{}

func (*replayCmd) Run() error { return errors.ErrUnsupported }
