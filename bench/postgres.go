package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// findPostgres returns the folder of the server's programs, which Debian keeps off PATH.
func findPostgres(ctx context.Context, bin string) (string, error) {
	if bin == "" {
		if initdb, err := exec.LookPath("initdb"); err == nil {
			return filepath.Dir(initdb), nil
		}
		said, _ := exec.CommandContext(ctx, "pg_config", "--bindir").Output() // it may be missing too
		bin = strings.TrimSpace(string(said))
	}
	if _, err := exec.LookPath(filepath.Join(bin, "initdb")); err != nil {
		return "", fmt.Errorf("PostgreSQL %w; put initdb on PATH, or give --postgres", errMissing)
	}
	return bin, nil
}

// startPostgres returns a connection to a new database.
func startPostgres(ctx context.Context, s *site, bin string) (conn *pgx.Conn, err error) {
	if bin, err = findPostgres(ctx, bin); err != nil {
		return nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	// --no-sync is only about the files that initdb writes.
	initdb := s.command(ctx, filepath.Join(bin, "initdb"), "--pgdata=data", "--username=bench", "--auth=trust", "--no-sync", "--locale=C", "--encoding=UTF8")
	serve := s.command(ctx, filepath.Join(bin, "postgres"), "-D", "data", "--port="+ports[0], "--listen_addresses=127.0.0.1", "--unix_socket_directories=",
		"--fsync=on", "--synchronous_commit=on", "--shared_buffers=512MB", "--max_wal_size=4GB", "--jit=off")
	for _, cmd := range []*exec.Cmd{initdb, serve} {
		if err := leaveRoot(cmd); err != nil {
			return nil, err
		}
	}
	if said, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, said)
	}
	p, err := s.start(serve)
	if err != nil {
		return nil, err
	}
	err = p.await(ctx, func(ctx context.Context) (err error) {
		conn, err = pgx.Connect(ctx, "postgres://bench@"+loopback(ports[0])+"/postgres?sslmode=disable")
		return err
	})
	if err == nil {
		s.onClose(func() { warn(conn.Close(context.WithoutCancel(ctx))) })
	}
	return conn, err
}
