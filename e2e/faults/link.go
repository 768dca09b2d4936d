//go:build unix

package main

import (
	"net"
	"sync"
)

// link is a TCP proxy on loopback: the only way from one process to one server.
type link struct {
	from, to *process
	listener net.Listener
	// target is where the server listens now, or empty while it is down.
	target func() string

	mu sync.Mutex
	// holes and cuts count the faults that hold the link's bytes, and that refuse its connections.
	holes, cuts int
	mended      *sync.Cond
	conns       map[*net.TCPConn]bool
}

func newLink(from, to *process, target func() string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{from: from, to: to, listener: listener, target: target, conns: map[*net.TCPConn]bool{}}
	l.mended = sync.NewCond(&l.mu)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(conn.(*net.TCPConn))
		}
	}()
	return l, nil
}

func (l *link) url() string { return "nats://" + l.listener.Addr().String() }

func (l *link) serve(near *net.TCPConn) {
	defer l.drop(near)
	l.awaitFlow()
	target := l.target()
	if target == "" || !l.keep(near) {
		return
	}
	conn, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	far := conn.(*net.TCPConn)
	defer l.drop(far)
	if l.keep(far) {
		go l.pump(near, far)
		l.pump(far, near)
	}
}

// pump holds bytes, and the end of them, for as long as the link is a black hole.
func (l *link) pump(to, from *net.TCPConn) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if l.awaitFlow(); err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *link) awaitFlow() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.holes > 0 {
		l.mended.Wait()
	}
}

// keep reports whether the link takes a connection.
func (l *link) keep(conn *net.TCPConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[conn] = true
	return l.cuts == 0
}

func (l *link) drop(conn *net.TCPConn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, conn)
	_ = conn.Close() // it may be closed already
}

// swallow passes nothing until mend is called. Then what was sent arrives late, as
// TCP would have it.
func (l *link) swallow() (mend func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holes++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.holes--
		l.mended.Broadcast()
	}
}

// cut resets the connections, which loses what they hold, and closes new ones
// until mend is called.
func (l *link) cut() (mend func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cuts++
	for conn := range l.conns {
		_, _ = conn.SetLinger(0), conn.Close() // it may be closed already
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.cuts--
	}
}

func (l *link) close() {
	_ = l.listener.Close() // nothing is left to do about it
	l.cut()
}
