id: {{printf "%q" .ID}}
# With no version this is a draft, which may change. Add `version: 1.0.0` to release it.

# The router chooses by these two. Say what it does, to what, what comes back, and what it is not for.
description: >-
  {{.Description}}
trigger:
{{- range .Triggers}}
  - {{printf "%q" .}}
{{- end}}

# If it changes anything, put `side_effects: [what it changes]` here instead, and it asks first.
permission_level: read_only

parameters:
  text: string!  # ! makes it required
{{- if .Output}}
output_schema:
  {{.Output}}
{{- end}}

{{.Run}}
