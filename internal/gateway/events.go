package gateway

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// keepAliveEvery keeps proxies from closing a quiet stream, and finds readers that have gone.
const keepAliveEvery = 20 * time.Second

// streamEvents sends a run's entries, each time followed by the run, until that ends.
// An entry's id is its position in the trace, so a stream resumes on any gateway.
func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request, from *sender) error {
	a, _, err := readAction(r, from, bus.Action{})
	if err != nil {
		return err
	}
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		if a.After, err = strconv.Atoi(last); err != nil || a.After < 0 {
			return bus.ErrBadRequest.With("Last-Event-ID is the id of the last event that you got, a whole number")
		}
	}
	f, leave := s.join(feedKey{from.client, a.ID, a.Caller, a.User})
	defer leave()
	now := f.snapshot()
	if now.run == nil && !now.over {
		select {
		case <-now.stale:
			now = f.snapshot()
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
	if now.run == nil {
		return now.err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	out := stream{w: w, after: a.After}
	keepAlive := time.NewTicker(keepAliveEvery)
	defer keepAlive.Stop()
	for ; out.send(now) && !now.over; now = f.snapshot() {
		select {
		case <-now.stale:
		case <-keepAlive.C:
			out.write([]byte(": waiting\n\n"))
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}

// stream is what one reader has been sent.
type stream struct {
	w       http.ResponseWriter
	after   int
	entries int
	run     *event
	err     error
}

func (out *stream) write(text []byte) {
	if out.err == nil {
		_, out.err = out.w.Write(text)
	}
}

// send writes what is new in a snapshot, and reports whether the reader is still there.
func (out *stream) send(now snapshot) bool {
	for _, e := range now.entries[out.entries:] {
		if e.position > out.after {
			out.write(e.text)
		}
	}
	if now.run != out.run {
		out.write(now.run.text)
	}
	if now.err != nil {
		out.write(fmt.Appendf(nil, "event: error\ndata: %s\n\n", jsonx.Must(refusalOf(now.err))))
	}
	out.entries, out.run = len(now.entries), now.run
	return out.err == nil && http.NewResponseController(out.w).Flush() == nil
}
