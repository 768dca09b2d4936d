//go:build unix

// Package e2e tests the three programs as users run them: as real processes.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
)

// bin holds the programs, and the vector cache that the tests share.
var bin string

func TestMain(m *testing.M) {
	bin = must(os.MkdirTemp("", "skillbus-e2e"))
	out, err := exec.Command("go", "build", "-o", bin, "../cmd/...").CombinedOutput()
	if err != nil {
		fmt.Printf("build: %v\n%s", err, out)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(bin)
	os.Exit(code)
}

func must[T any](value T, err error) T { return bustest.Must(value, err) }

var expect = bustest.Expect

// machine is a user's computer: an empty folder, and an environment that names
// no server but the test's own.
type machine struct {
	testing.TB
	dir string
	env []string
	// lifetime bounds each of its processes.
	lifetime time.Duration
}

func newMachine(t testing.TB) *machine {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	m := &machine{TB: t, dir: t.TempDir(), lifetime: 2 * bustest.Patience}
	m.env = []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + m.dir, "XDG_CONFIG_HOME=" + m.dir, "XDG_CACHE_HOME=" + filepath.Join(bin, "cache"),
		"SKILLBUS_DATA=" + m.path("data"), "SKILLBUS_ENCODER=none", "HF_HUB_OFFLINE=1",
	}
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) write(name, text string) {
	if err := os.MkdirAll(filepath.Dir(m.path(name)), 0o700); err != nil {
		m.Fatal(err)
	}
	if err := os.WriteFile(m.path(name), []byte(text), 0o700); err != nil {
		m.Fatal(err)
	}
}

// lines reads a file that may not exist yet.
func (m *machine) lines(name string) []string {
	data, _ := os.ReadFile(m.path(name))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), m.lifetime)
	m.Cleanup(cancel)
	if program != "sh" {
		program = filepath.Join(bin, program)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = m.dir, slices.Clone(m.env)
	return cmd
}

// result is what a program printed.
type result struct {
	testing.TB
	stdout, stderr string
}

// exec runs a program to its end, which must have the given exit status.
func (m *machine) exec(status int, program string, args ...string) result {
	m.Helper()
	var stdout, stderr strings.Builder
	cmd := m.command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		m.Fatalf("%s %q: want status %d, got %v\n%s\n%s", program, args, status, err, &stdout, &stderr)
	}
	return result{m.TB, stdout.String(), stderr.String()}
}

func (m *machine) skillbus(status int, args ...string) result {
	m.Helper()
	return m.exec(status, "skillbus", args...)
}

// says checks that the texts were printed, in this order.
func (r result) says(texts ...string) result {
	r.Helper()
	rest := r.stderr + r.stdout
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			r.Fatalf("%q is missing, or out of order, in:\n%s%s", text, r.stderr, r.stdout)
		}
	}
	return r
}

func decode[T any](r result) (value T) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		r.Fatalf("%v in:\n%s", err, r.stdout)
	}
	return value
}

func (r result) run() *bus.Run { return decode[*bus.Run](r) }

// resume is the command that was printed for going on with a run.
func (r result) resume() string {
	r.Helper()
	_, rest, _ := strings.Cut(r.says("To go on:").stderr+r.stdout, "To go on:\n")
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// process runs in the background, and is killed when the test ends.
type process struct {
	testing.TB
	cmd  *exec.Cmd
	wait func() error

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (m *machine) adopt(cmd *exec.Cmd) *process {
	p := &process{TB: m.TB, cmd: cmd, wait: sync.OnceValue(cmd.Wait)}
	m.Cleanup(func() {
		if p.signal(syscall.SIGKILL); m.Failed() {
			m.Logf("%q said:\n%s", cmd.Args, p.text())
		}
	})
	return p
}

func (m *machine) start(program string, args ...string) *process {
	p := m.adopt(m.command(program, args...))
	p.cmd.Stdout, p.cmd.Stderr = p, p
	if err := p.cmd.Start(); err != nil {
		m.Fatal(err)
	}
	return p
}

// await waits for output that matches, and returns the pattern's last group.
func (p *process) await(pattern string) string {
	p.Helper()
	var match []string
	bustest.Eventually(p, "the output has "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.text())
		return match != nil
	})
	return match[len(match)-1]
}

// signal sends one, and returns the exit status that follows.
func (p *process) signal(sig syscall.Signal) int {
	if p.cmd.Process == nil {
		return -1
	}
	_ = p.cmd.Process.Signal(sig) // it may have ended
	return p.status()
}

func (p *process) status() int {
	_ = p.wait() // the status says it
	return p.cmd.ProcessState.ExitCode()
}

// serve starts `skillbus serve` on a free port, and returns its URL.
func (m *machine) serve(args ...string) (*process, string) {
	p := m.start("skillbus", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	return p, p.await(`msg=ready nats=(\S+)`)
}

func planOf(run *bus.Run) string {
	var ids []string
	for _, st := range run.Steps {
		ids = append(ids, st.Skill)
	}
	return strings.Join(ids, " ")
}
