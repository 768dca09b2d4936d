package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/skillbus/skillbus/internal/wire"
)

// site is a temporary folder, and all that was started in it.
type site struct {
	*lab
	dir   string
	stops []func()
}

// within calls use with a new site, and clears that away afterwards.
func (l *lab) within(use func(*site) error) error {
	dir, err := os.MkdirTemp(l.Dir, "skillbus-bench-")
	if err != nil {
		return err
	}
	s := &site{lab: l, dir: dir}
	defer s.close()
	return use(s)
}

func (s *site) close() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
	warn(os.RemoveAll(s.dir))
}

func (s *site) onClose(stop func()) { s.stops = append(s.stops, stop) }

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), []byte(text), 0o600))
}

// command runs in the site, and has none of the user's settings.
func (s *site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}
	return cmd
}

// server is a process that stops with its site.
type server struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (s *site) start(cmd *exec.Cmd) (*server, error) {
	log, err := os.CreateTemp(s.dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// An interrupt from the terminal must not take a server from under the runs that are left.
	ownGroup(cmd)
	cmd.Cancel = nil
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &server{cmd, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its log says more
		close(p.exited)
	}()
	s.onClose(func() { p.stop(os.Interrupt) })
	return p, nil
}

// stop sends a signal, and waits for the end.
func (p *server) stop(signal os.Signal) {
	kill := func() { _ = p.cmd.Process.Kill() } // it may have ended
	if p.cmd.Process.Signal(signal) != nil {
		kill()
	}
	defer time.AfterFunc(time.Minute, kill).Stop()
	<-p.exited
}

// await tries until the server answers.
func (p *server) await(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := eventually(ctx, 5*time.Minute, try)
	if err != nil {
		said, _ := os.ReadFile(p.log) // only for the message
		err = fmt.Errorf("%s did not answer: %w\n%s", filepath.Base(p.cmd.Path), err, said[max(0, len(said)-2000):])
	}
	return err
}

// says waits for a text in the server's log.
func (p *server) says(ctx context.Context, text string) error {
	return p.await(ctx, func(context.Context) error {
		said, err := os.ReadFile(p.log)
		if err == nil && !strings.Contains(string(said), text) {
			err = fmt.Errorf("it has not said %q", text)
		}
		return err
	})
}

// residentMB is the server's memory.
func (p *server) residentMB() (float64, error) {
	info, err := (&process.Process{Pid: int32(p.cmd.Process.Pid)}).MemoryInfo()
	if err != nil {
		return 0, err
	}
	return float64(info.RSS) / 1e6, nil
}

// eventually returns nil once try does, or else its last error.
func eventually(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := try(ctx); err == nil || !wire.Sleep(ctx, 10*time.Millisecond) {
			return err
		}
	}
}

// cpuSeconds is what this process and all that it has started have used so far.
func cpuSeconds() (float64, error) {
	all, err := process.Processes()
	if err != nil {
		return 0, err
	}
	children := map[int32][]*process.Process{}
	for _, p := range all {
		if parent, err := p.Ppid(); err == nil {
			children[parent] = append(children[parent], p)
		}
	}
	var seconds float64
	for ours := []*process.Process{{Pid: int32(os.Getpid())}}; len(ours) > 0; {
		if used, err := ours[0].Times(); err == nil { // else it has just ended
			seconds += used.User + used.System
		}
		ours = append(ours[1:], children[ours[0].Pid]...)
	}
	return seconds, nil
}

// freePorts finds different ones on loopback.
func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func loopback(port string) string { return "127.0.0.1:" + port }
