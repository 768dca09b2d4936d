package gateway

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skillbus/skillbus/bus"
)

// safetyHeaders keep a browser from running, framing or embedding anything but the
// console's own files. With Trusted Types, no text can become markup even by a slip.
var safetyHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cache-Control":                "no-store",
}

// IsLoopback reports whether a host's name or address can only mean this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// guarded refuses other sites' pages, and drops clients that stop reading.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range safetyHeaders {
			w.Header().Set(name, value)
		}
		out := impatientWriter{w, http.NewResponseController(w)}
		defer out.extend() // for what the server writes after the handler
		if err := s.checkSite(r); err != nil {
			refuse(out, err)
			return
		}
		next.ServeHTTP(out, r)
	})
}

func (s *Server) checkSite(r *http.Request) error {
	public, name := s.opts.Public, (&url.URL{Host: r.Host}).Hostname()
	if s.opts.Loopback && !IsLoopback(name) && (public == nil || !strings.EqualFold(name, public.Hostname())) {
		return bus.ErrForbidden.With("this gateway is not %.80q; behind a proxy, set public_url", r.Host)
	}
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	if origin == "" || host != "" && strings.EqualFold(host, r.Host) || public != nil && strings.EqualFold(origin, public.Scheme+"://"+public.Host) {
		return nil
	}
	return bus.ErrForbidden.With("a page of %.80q may not use this gateway; if that is its proxy, set public_url", origin)
}

// impatientWriter bounds each write and not the whole response, which may be a stream.
type impatientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w impatientWriter) extend() {
	_ = w.control.SetWriteDeadline(time.Now().Add(writeTime)) // fails only on a closed connection
}

func (w impatientWriter) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, 256<<10) {
		w.extend()
		n, err := w.ResponseWriter.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Flush implements http.Flusher. If it fails, so does the next write.
func (w impatientWriter) Flush() {
	w.extend()
	_ = w.control.Flush()
}

func (w impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
