package cli

import "errors"

type gatewayCmd struct{}

func (*gatewayCmd) Run() error { return errors.ErrUnsupported }
