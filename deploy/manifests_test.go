//go:build unix

// Package deploy tests the files in this folder against the programs that they start.
package deploy

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/document"
)

func must[T any](value T, err error) T { return bustest.Must(value, err) }

// read decodes each document of a YAML or JSON file.
func read[T any](t *testing.T, path string) []T {
	values, faults := document.Read(path)
	all := make([]T, len(values))
	for i, v := range values {
		faults = append(faults, json.Unmarshal(v.JSON, &all[i]))
	}
	if err := errors.Join(faults...); err != nil {
		t.Fatal(err)
	}
	return all
}

// tool runs a program that need not be installed, and returns its output.
func tool(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("%s is not on the PATH", name)
	}
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return out
}

// secrets are what make-secrets wrote.
type secrets struct {
	dir string
	env map[string]string
}

// makeSecrets runs the script in a copy of this folder.
func makeSecrets(t *testing.T, kind string) secrets {
	tool(t, "openssl", "version")
	dir, bin := t.TempDir(), t.TempDir()
	must(0, os.CopyFS(filepath.Join(dir, kind), os.DirFS(kind)))
	must(0, os.WriteFile(filepath.Join(dir, "make-secrets"), must(os.ReadFile("make-secrets")), 0o600))
	must(0, os.Symlink(must(os.Executable()), filepath.Join(bin, "skillbus")))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	tool(t, "sh", filepath.Join(dir, "make-secrets"), kind, "--namespace", "lab")
	s := secrets{dir: filepath.Join(dir, "secrets")}
	s.env = s.variables("env")
	return s
}

// variables reads a file as kubectl's --from-env-file does, which takes quotes literally.
func (s secrets) variables(name string) map[string]string {
	env := map[string]string{}
	for line := range strings.SplitSeq(s.read(name), "\n") {
		if name, value, ok := strings.Cut(line, "="); ok && line[0] != '#' {
			env[name] = value
		}
	}
	return env
}

func (s secrets) login(user string) map[string]string {
	return s.variables("nats/users/" + user + ".env")
}

func (s secrets) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(s.dir, name))))
}

func (s secrets) get(t *testing.T, name string, optional bool) string {
	if s.env[name] == "" && !optional {
		t.Errorf("make-secrets makes no %s", name)
	}
	return s.env[name]
}

// container is a service as a manifest starts it.
type container struct {
	args  []string
	env   map[string]string
	grace time.Duration
}

// deployment is the folder of one way to deploy, and its containers by name.
type deployment struct {
	dir        string
	servers    int
	containers map[string]container
}

var interpolation = regexp.MustCompile(`^\$\{(\w+):([-?]).*\}$`)

func compose(t *testing.T, s secrets) deployment {
	d := deployment{"compose", 1, map[string]container{}}
	for name, service := range read[struct {
		Services map[string]struct {
			Command, Ports []string
			Environment    map[string]string
			EnvFile        string `json:"env_file"`
			Grace          string `json:"stop_grace_period"`
		}
	}](t, "compose/compose.yaml")[0].Services {
		env := map[string]string{}
		if service.EnvFile != "" {
			env = s.variables(strings.TrimPrefix(service.EnvFile, "../secrets/"))
		}
		for key, value := range service.Environment {
			env[key] = value
			if m := interpolation.FindStringSubmatch(value); m != nil {
				env[key] = s.get(t, m[1], m[2] == "-")
			}
		}
		if slices.ContainsFunc(service.Ports, func(port string) bool { return !strings.HasPrefix(port, "127.0.0.1:") }) {
			t.Errorf("%s is published beyond loopback: %v", name, service.Ports)
		}
		grace, _ := time.ParseDuration(service.Grace) // most have none
		d.containers[name] = container{service.Command, env, grace}
	}
	return d
}

type podSpec struct {
	TerminationGracePeriodSeconds int
	Containers                    []struct {
		Args    []string
		EnvFrom []struct{ SecretRef struct{ Name string } }
		Env     []struct {
			Name, Value string
			ValueFrom   struct {
				SecretKeyRef *struct {
					Key      string
					Optional bool
				}
			}
		}
	}
}

func kubernetes(t *testing.T, s secrets) deployment {
	d := deployment{dir: "kubernetes", containers: map[string]container{}}
	for _, name := range []string{"nats", "router", "worker", "gateway"} {
		spec := read[struct {
			Spec struct {
				Replicas int
				Template struct{ Spec podSpec }
			}
		}](t, "kubernetes/"+name+".yaml")[0].Spec
		if name == "nats" {
			d.servers = spec.Replicas
		}
		pod, env := spec.Template.Spec, map[string]string{}
		for _, from := range pod.Containers[0].EnvFrom {
			env = s.login(from.SecretRef.Name)
		}
		for _, v := range pod.Containers[0].Env {
			if ref := v.ValueFrom.SecretKeyRef; ref != nil {
				v.Value = s.get(t, ref.Key, ref.Optional)
			}
			for earlier, value := range env {
				v.Value = strings.ReplaceAll(v.Value, "$("+earlier+")", value)
			}
			env[v.Name] = v.Value
		}
		d.containers[name] = container{pod.Containers[0].Args, env, time.Duration(pod.TerminationGracePeriodSeconds) * time.Second}
	}
	return d
}

func TestSecretsArePrivateAndKept(t *testing.T) {
	s := makeSecrets(t, "compose")
	before := s.read("env") + s.read("trace.key") + s.read("nats/account.conf")
	tool(t, "sh", filepath.Join(s.dir, "..", "make-secrets"), "compose", "--namespace", "lab")
	if s.read("env")+s.read("trace.key")+s.read("nats/account.conf") != before {
		t.Error("a second run changed the secrets")
	}
	if mode := must(os.Stat(s.dir)).Mode(); mode&0o077 != 0 {
		t.Errorf("the folder has the mode %s", mode)
	}
}

func TestVariablesAreRead(t *testing.T) {
	var source strings.Builder
	must(0, filepath.WalkDir("../internal", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.Write(must(os.ReadFile(path)))
		}
		return err
	}))
	var names []string
	for _, line := range regexp.MustCompile(`(?m)^ENV .*`).FindAllString(string(must(os.ReadFile("Dockerfile"))), -1) {
		for _, pair := range strings.Fields(line)[1:] {
			name, _, _ := strings.Cut(pair, "=")
			names = append(names, name)
		}
	}
	s := makeSecrets(t, "compose")
	for _, d := range []deployment{compose(t, s), kubernetes(t, s)} {
		for _, service := range []string{"router", "worker", "gateway"} {
			for name := range d.containers[service].env {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if !strings.Contains(source.String(), `"`+name+`"`) {
			t.Errorf("no program reads %s", name)
		}
	}
}

func TestTheImageGetsEveryPackage(t *testing.T) {
	allowed := strings.Fields(string(must(os.ReadFile("../.dockerignore"))))
	for path := range strings.FieldsSeq(string(tool(t, "go", "list", "-deps", "../cmd/..."))) {
		within, ours := strings.CutPrefix(path, "github.com/skillbus/skillbus/")
		if top, _, _ := strings.Cut(within, "/"); ours && !slices.Contains(allowed, "!"+top) {
			t.Errorf(".dockerignore leaves out %s", within)
		}
	}
}

func TestEachFileWithItsTool(t *testing.T) {
	t.Run("hadolint", func(t *testing.T) { tool(t, "hadolint", "Dockerfile") })
	t.Run("promtool", func(t *testing.T) {
		tool(t, "promtool", "check", "config", "monitoring/prometheus.yaml")
		tool(t, "promtool", "test", "rules", "monitoring/alerts_test.yaml")
	})
	t.Run("compose", func(t *testing.T) {
		dir := makeSecrets(t, "compose").dir
		tool(t, "docker-compose", "-f", filepath.Join(dir, "../compose/compose.yaml"), "--env-file", filepath.Join(dir, "env"), "config", "-q")
	})
	t.Run("kustomize", func(t *testing.T) {
		built := filepath.Join(t.TempDir(), "all.yaml")
		tool(t, "kustomize", "build", "-o", built, "kubernetes")
		t.Run("schemas", func(t *testing.T) { tool(t, "kubernetes-validate", "--strict", built) })
	})
}
