package skills

// MCPCall is a tool on an MCP server, reached by Command or by URL.
type MCPCall struct {
	Command Strings `json:"command,omitempty"`
	URL     string  `json:"url,omitempty"`
	Tool    string  `json:"tool"`
}

func checkMCP(m *Manifest) error {
	if call := m.Run.MCP; call.Tool == "" || (call.URL == "") == (len(call.Command) == 0) {
		return fieldErrorf("run.mcp", "needs a tool, and either a command or a url")
	}
	return nil
}
