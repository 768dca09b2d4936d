//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

type role string

const (
	serverRole role = "nats-server"
	routerRole role = "router"
	workerRole role = "worker"
)

// process is one member of the cluster, through all its restarts.
type process struct {
	name string
	role role
	// argv and env are those of its next start.
	argv, env []string
	logPath   string
	// died is told of an exit that nobody asked for.
	died func(error)

	mu   sync.Mutex
	life *life
}

// life is one start of a process.
type life struct {
	cmd *exec.Cmd
	// logFrom is where its lines begin in the log.
	logFrom int64
	doomed  bool
	over    chan struct{}
}

func (p *process) start() error {
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	before, err := log.Stat()
	if err != nil {
		return err
	}
	l := &life{cmd: exec.Command(p.argv[0], p.argv[1:]...), logFrom: before.Size(), over: make(chan struct{})}
	// The environment is only ours, so that no NATS_URL can lead to another bus.
	l.cmd.Env, l.cmd.Stdout, l.cmd.Stderr, l.cmd.SysProcAttr = p.env, log, log, childAttributes()
	if err := l.cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.life = l
	go func() {
		defer close(l.over)
		_ = l.cmd.Wait() // its state says it
		p.mu.Lock()
		doomed := l.doomed
		l.doomed = true
		p.mu.Unlock()
		if !doomed {
			p.died(fmt.Errorf("%s ended by itself: %s", p.name, l.cmd.ProcessState))
		}
	}()
	return nil
}

// alive is the present life, or nil once that has been told to end.
func (p *process) alive() *life {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life == nil || p.life.doomed {
		return nil
	}
	return p.life
}

func (p *process) signal(sig syscall.Signal) {
	if l := p.alive(); l != nil {
		_ = l.cmd.Process.Signal(sig) // it may have ended, which died tells
	}
}

// end sends a signal that ends the process, and returns a wait for its exit status.
func (p *process) end(sig syscall.Signal) (wait func() int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.life
	if l == nil {
		return func() int { return 0 }
	}
	l.doomed = true
	_ = l.cmd.Process.Signal(sig) // it may have ended
	return func() int {
		<-l.over
		return l.cmd.ProcessState.ExitCode()
	}
}

// said is what the present life has logged.
func (p *process) said() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	text, err := os.ReadFile(p.logPath)
	if err != nil || p.life == nil {
		return ""
	}
	return string(text[p.life.logFrom:])
}
