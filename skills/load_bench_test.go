package skills_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skillbus/skillbus/skills"
)

const benchManifests = 10_000

// Each manifest has a schema of its own, so that no cache can help.
const (
	benchJSON = `{"id": "bench/skill_%[1]d", "description": "Looks up record %[1]d for a customer, and returns its status. Not for changing it.", ` +
		`"trigger": ["find record %[1]d", "what is the status of %[1]d"], "permission_level": "read_only", ` +
		`"input_schema": {"type": "object", "properties": {"customer": {"type": "string", "description": "Who owns record %[1]d."}, ` +
		`"since": {"type": "string", "format": "date"}, "limit": {"type": "integer", "minimum": 1}}, "required": ["customer"]}, ` +
		`"run": {"python": "skill.py:run"}}` + "\n"
	benchYAML = `  - id: bench/skill_%[1]d
    description: Looks up record %[1]d for a customer, and returns its status. Not for changing it.
    trigger: [find record %[1]d, what is the status of %[1]d]
    permission_level: read_only
    parameters:
      customer: {type: string, description: Who owns record %[1]d., required: true}
      since: date
      limit: {type: integer, minimum: 1}
    run: {python: "skill.py:run"}
`
)

func benchPack(b *testing.B, layout string) string {
	dir := b.TempDir()
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	var all strings.Builder
	for i := range benchManifests {
		switch layout {
		case "jsonl":
			fmt.Fprintf(&all, benchJSON, i)
		case "yaml":
			fmt.Fprintf(&all, benchYAML, i)
		default:
			write(fmt.Sprint(i, "/skill.json"), fmt.Sprintf(benchJSON, i))
			write(fmt.Sprint(i, "/skill.py"), fmt.Sprintf("def run(params):\n    return %d\n", i))
		}
	}
	if layout != "folders" {
		write("skill.py", "def run(params):\n    return 0\n")
		write("skills."+layout, map[string]string{"yaml": "skills:\n"}[layout]+all.String())
	}
	return dir
}

func BenchmarkLoad(b *testing.B) {
	for _, layout := range []string{"jsonl", "yaml", "folders"} {
		b.Run(layout, func(b *testing.B) {
			// A pack for each round, since a process remembers the hashes of files.
			for b.Loop() {
				b.StopTimer()
				dir := benchPack(b, layout)
				b.StartTimer()
				if loaded, problems := skills.Load(dir); len(loaded) != benchManifests {
					b.Fatalf("%d loaded: %.300q", len(loaded), problems)
				}
			}
		})
	}
}

// BenchmarkPoll is what a service spends on one look for edits.
func BenchmarkPoll(b *testing.B) {
	loader := skills.NewLoader(benchPack(b, "folders"))
	for ; loader.Changed(); time.Sleep(time.Second) {
		loader.Load()
	}
	for b.Loop() {
		if loader.Changed() {
			b.Fatal("nothing was edited")
		}
	}
}
