package skills

// HTTPCall is a request to make.
type HTTPCall struct {
	Method  string            `json:"method,omitempty"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
}

func checkHTTP(m *Manifest) error {
	if m.Run.HTTP.URL == "" {
		return fieldErrorf("run.http", "needs a url")
	}
	return nil
}
