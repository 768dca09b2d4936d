package cli

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillbus/skillbus/internal/mcpdoor"
)

type mcpCmd struct{ clientFlags }

func (c *mcpCmd) Run(ctx context.Context, t *terminal) error {
	if t.interactive {
		t.warnf("This command is for an MCP client to start, and waits for its messages. To talk to a bus yourself, use `%s chat`.", program())
	}
	home := &lodging{flags: &c.clientFlags, t: t}
	defer home.close()
	if _, err := home.reach(ctx); err != nil {
		return err
	}
	return mcpdoor.Serve(ctx, &mcp.StdioTransport{}, func(context.Context) (mcpdoor.Sender, error) {
		l, err := home.reach(ctx) // the bus outlives the call
		if err != nil {
			return mcpdoor.Sender{}, err
		}
		return mcpdoor.Sender{Client: l.Client, User: c.User, Command: l.resolving}, nil
	})
}
