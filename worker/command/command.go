// Package command runs skills whose executor is a program.
package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
	"github.com/skillbus/skillbus/worker/internal/secret"
)

// exitRetry is EX_TEMPFAIL of sysexits.h.
const exitRetry = 75

// baseEnvironment is what every process gets of the worker's environment:
// without these, programs are not found or misread text.
var baseEnvironment = []string{"PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TZ", "SYSTEMROOT", "TEMP", "PATHEXT"}

// Handler runs a skill's command in its manifest's folder, with the arguments as
// JSON on standard input. Standard output is the output: JSON, or else text.
// Exit status 75 asks for a retry, and any other but 0 is a definite failure.
// After a timeout or a signal the outcome is unknown. The error, a
// *skills.FieldError, says that the program is not there.
func Handler(skill *skills.Skill) (worker.Handler, error) {
	program, err := findProgram(skill)
	if err != nil {
		return nil, &skills.FieldError{Field: "run.command", Err: err}
	}
	return func(ctx context.Context, args json.RawMessage) (skills.Result, error) {
		if err := skill.CheckFiles(); err != nil {
			return skills.Result{}, skills.Permanent(err)
		}
		secrets := secret.Of(skill.Requires.Env)
		// One byte over the limit is enough for the worker to refuse the output.
		stdout, stderr := &head{limit: wire.MaxOutputBytes + 1}, newTail(secrets)
		cmd := exec.CommandContext(ctx, program, skill.Run.Command[1:]...)
		cmd.Dir, cmd.Env = skill.Dir, environment(skill, worker.StepOf(ctx))
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(slices.Concat(args, []byte("\n"))), stdout, stderr
		cmd.WaitDelay = time.Second // a child left running may hold the pipes open
		killGroupOnCancel(cmd)
		if err := cmd.Start(); err != nil {
			return skills.Result{}, notStarted(ctx, err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 0 {
			return skills.Result{}, failure(ctx, err, cmd.ProcessState.ExitCode(), lastWords(stderr.data, secrets))
		}
		return skills.Result{Output: output(stdout.data)}, nil
	}, nil
}

func findProgram(skill *skills.Skill) (string, error) {
	if skill.Run == nil || len(skill.Run.Command) == 0 {
		return "", errors.New("the skill has no command")
	}
	name := skill.Run.Command[0]
	beside, path := filepath.Join(skill.Dir, name), name
	if strings.ContainsAny(name, `/\`) && !filepath.IsAbs(name) {
		path = beside
	}
	program, err := exec.LookPath(path)
	switch _, absent := os.Stat(beside); {
	case err == nil:
		return program, nil
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%s is not executable; run chmod +x on it, or name its interpreter first", name)
	case absent == nil && path == name:
		return "", fmt.Errorf("%s is not on the PATH; for the file beside the manifest, write ./%s", name, name)
	case strings.Contains(name, " "):
		return "", errors.New(`no shell reads the command, so list its words: [python3, report.py], or [sh, -c, "…"]`)
	}
	return "", err
}

// notStarted is the error for a process that did nothing, since it never began.
func notStarted(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return skills.RetryAfter(0, context.Cause(ctx))
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOEXEC):
		err = fmt.Errorf("%w; a script needs a #! line that names an installed interpreter, and Unix line endings", err)
	}
	return skills.Permanent(err)
}

func environment(skill *skills.Skill, step worker.Step) []string {
	var env []string
	for _, name := range slices.Concat(baseEnvironment, skill.Requires.Env) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range map[string]string{
		"CALLER": step.Caller, "USER": step.User, "RUN": step.Run, "STEP": step.ID, "ATTEMPT": strconv.Itoa(step.Attempt),
		"IDEMPOTENCY_KEY": step.Key, "TIME": step.Time.Format(time.RFC3339),
	} {
		env = append(env, "SKILLBUS_"+name+"="+strings.ReplaceAll(value, "\x00", ""))
	}
	return env
}

func failure(ctx context.Context, err error, code int, said string) error {
	if said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	// A shell reports a child that a signal killed as 128 plus the signal.
	switch signaled := code < 0 || code > 128 && code <= 128+64; {
	case ctx.Err() != nil || signaled:
		return err
	case code == exitRetry:
		return skills.RetryAfter(0, err)
	}
	return skills.Permanent(err)
}
