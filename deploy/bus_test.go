//go:build unix

package deploy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/cli"
	"github.com/skillbus/skillbus/internal/model/modeltest"
)

// TestMain stands in for the programs, when it is started under their names.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "skillbus":
		os.Exit(cli.Skillbus(os.Args[1:]))
	case "router":
		os.Exit(cli.Router(os.Args[1:]))
	case "skillworker":
		os.Exit(cli.Worker(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func freePort() int {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = l.Close() }()
	return l.Addr().(*net.TCPAddr).Port
}

// startNATS starts the deployment's servers from its nats.conf, on loopback, and returns a URL.
func (d deployment) startNATS(t *testing.T, s secrets) string {
	config := filepath.Join(s.dir, "nats", "mounted.conf") // beside account.conf
	must(0, os.WriteFile(config, must(os.ReadFile(filepath.Join(d.dir, "nats.conf"))), 0o600))
	env, routePorts := maps.Clone(d.containers["nats"].env), make([]int, d.servers)
	for i := range routePorts {
		routePorts[i] = freePort()
		env["ROUTES"] = strings.Replace(env["ROUTES"], fmt.Sprintf("nats-%d.nats-peers:6222", i), fmt.Sprint("127.0.0.1:", routePorts[i]), 1)
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	var servers []*server.Server
	for i, routePort := range routePorts {
		t.Setenv("POD_NAME", fmt.Sprint("nats-", i))
		opts := must(server.ProcessConfigFile(config))
		if !opts.SyncAlways {
			t.Error("the server does not sync every write")
		}
		for _, route := range opts.Routes {
			if route.Hostname() != "127.0.0.1" {
				t.Fatalf("the route to %s is to no pod of the StatefulSet", route.Host)
			}
		}
		opts.Host, opts.Port, opts.HTTPPort, opts.StoreDir, opts.NoSigs = "127.0.0.1", server.RANDOM_PORT, 0, t.TempDir(), true
		if d.servers > 1 {
			opts.Cluster.Host, opts.Cluster.Port = "127.0.0.1", routePort
		}
		s := must(server.NewServer(opts))
		s.Start()
		t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
		servers = append(servers, s)
	}
	for _, s := range servers {
		bustest.Eventually(t, s.Name()+" passes its startup probe", func() bool { return s.Healthz(nil).Status == "ok" })
	}
	if nc, err := nats.Connect(servers[0].ClientURL()); err == nil {
		nc.Close()
		t.Error("the server takes a client with no login")
	}
	return servers[0].ClientURL()
}

var readyLine = regexp.MustCompile(`msg=ready .*metrics=http://([^/]+)`)

// start runs a container's command with its variables, less those that name other
// hosts, and returns the address of its metrics. It must end well on SIGTERM.
func (d deployment) start(t *testing.T, name string, local map[string]string) string {
	c := d.containers[name]
	cmd := &exec.Cmd{Path: must(os.Executable())}
	for _, arg := range c.args {
		cmd.Args = append(cmd.Args, strings.Replace(arg, "/etc/skillbus", d.dir, 1))
	}
	for _, env := range []map[string]string{c.env, local} {
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	log := bufio.NewScanner(must(cmd.StderrPipe()))
	must(0, cmd.Start())
	ready, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for log.Scan() {
			if t.Log(name, log.Text()); readyLine.MatchString(log.Text()) {
				ready <- readyLine.FindStringSubmatch(log.Text())[1]
			}
		}
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait tells if it had ended
		<-ended
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	})
	select {
	case address := <-ready:
		return address
	case <-ended:
	case <-time.After(bustest.Patience):
	}
	t.Fatalf("%q did not get ready", cmd.Args)
	return ""
}

const labPack = `
- {id: lab/fail, description: Fails., permission_level: read_only, run: {command: [sh, -c, exit 1]}}
- {id: lab/vanish, description: Leaves its outcome open., run: {command: [sh, -c, exit 129]}}
`

// TestDeployments runs each as far as that goes without containers.
func TestDeployments(t *testing.T) {
	for name, load := range map[string]func(*testing.T, secrets) deployment{"compose": compose, "kubernetes": kubernetes} {
		t.Run(name, func(t *testing.T) {
			s := makeSecrets(t, name)
			d, dir := load(t, s), t.TempDir()
			if grace := d.containers["worker"].grace; grace < 30*time.Second {
				t.Errorf("a worker is killed after %s, before it has drained", grace)
			}
			pack := filepath.Join(dir, "skills.yaml")
			must(0, os.WriteFile(pack, []byte(labPack), 0o600))
			model := modeltest.Serve(t, func(modeltest.Request) modeltest.Reply { return modeltest.Plan() })
			local := map[string]string{
				"PATH": os.Getenv("PATH"), "HOME": dir, "NATS_URL": d.startNATS(t, s), "SKILLBUS_METRICS": "127.0.0.1:0",
				"SKILLBUS_TRACE_KEY": filepath.Join(s.dir, "trace.key"), "SKILLBUS_ENCODER": "none", "QDRANT_URL": "",
				"SKILLBUS_MODEL": "scripted", "OPENAI_BASE_URL": model.URL,
			}
			d.containers["lab"] = container{args: []string{"skillworker", "--skills", pack}, env: s.login("worker-lab")}
			targets := []string{d.start(t, "router", local), d.start(t, "worker", local), d.start(t, "lab", local)}

			caller := s.login("caller-default")
			nc := must(nats.Connect(local["NATS_URL"], nats.UserInfo(caller["NATS_USER"], caller["NATS_PASSWORD"]), nats.CustomInboxPrefix(caller["NATS_INBOX_PREFIX"])))
			defer nc.Close()
			drive(t, must(bus.New(nc, nil)))
			for _, target := range targets {
				get(t, "http://"+target+"/healthz")
			}
			d.askGateway(t, local, s.env["SKILLBUS_TOKEN"])
			t.Run("metrics", func(t *testing.T) { wantEveryMetric(t, targets) })
			t.Run("prometheus", func(t *testing.T) { wantEveryQueryAnswered(t, targets) })
		})
	}
}

// askGateway starts the gateway, on loopback, and calls a skill through it.
func (d deployment) askGateway(t *testing.T, local map[string]string, token string) {
	address, args := fmt.Sprint("127.0.0.1:", freePort()), d.containers["gateway"].args
	args[slices.Index(args, "0.0.0.0:8080")] = address
	get(t, "http://"+d.start(t, "gateway", local)+"/healthz")
	req := must(http.NewRequest(http.MethodPost, "http://"+address+"/v1/runs?wait=1m", strings.NewReader(`{"skill": "text/word_count", "args": {"text": "a"}}`)))
	req.Header.Set("Authorization", "Bearer "+token)
	resp := must(http.DefaultClient.Do(req))
	defer func() { _ = resp.Body.Close() }()
	if body := must(io.ReadAll(resp.Body)); !strings.Contains(string(body), `"status":"succeeded"`) {
		t.Errorf("the gateway answered %s: %s", resp.Status, body)
	}
}

// drive has a run end in each way that the rules and the dashboard look for.
func drive(t *testing.T, client *bus.Client) {
	ctx, cancel := context.WithTimeout(t.Context(), bustest.Patience)
	defer cancel()
	for status, req := range map[bus.Status]bus.Request{
		bus.Succeeded:   {Skill: "text/word_count", Args: bustest.Args(`{"text": "a b"}`)},
		bus.Failed:      {Skill: "lab/fail"},
		bus.NeedsReview: {Skill: "lab/vanish", Confirm: true},
		bus.NoMatch:     {Text: "count the words"},
	} {
		bustest.Expect(t, status, must(client.Ask(ctx, req)))
	}
}

func get(t *testing.T, url string) string {
	t.Helper()
	resp := must(http.Get(url))
	defer func() { _ = resp.Body.Close() }()
	body := must(io.ReadAll(resp.Body))
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", url, resp.Status, body)
	}
	return string(body)
}
