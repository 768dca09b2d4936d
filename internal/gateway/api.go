package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
)

// endpoint answers a request itself, or returns the error to answer it with.
type endpoint func(http.ResponseWriter, *http.Request, *sender) error

// methods are the endpoints of one path.
type methods map[string]endpoint

// routes is all that needs a token. docs/openapi.yaml describes each.
func (s *Server) routes() map[string]methods {
	const get, post = http.MethodGet, http.MethodPost
	return map[string]methods{
		"/v1/me":                 {get: me},
		"/v1/runs":               {get: listRuns, post: startRun},
		"/v1/runs/{id}":          {get: getRun},
		"/v1/runs/{id}/output":   {get: getOutput},
		"/v1/runs/{id}/timeline": {get: getTimeline},
		"/v1/runs/{id}/events":   {get: s.streamEvents},
		"/v1/runs/{id}/approve":  {post: forApprovers("approve", verb((*bus.Client).Approve))},
		"/v1/runs/{id}/settle":   {post: forApprovers("settle", verb((*bus.Client).Settle))},
		"/v1/runs/{id}/deny":     {post: verb((*bus.Client).Deny)},
		"/v1/runs/{id}/answer":   {post: verb((*bus.Client).Answer)},
		"/v1/runs/{id}/cancel":   {post: verb((*bus.Client).Cancel)},
		"/v1/skills":             {get: listSkills},
		"/v1/skills/{id...}":     {get: getSkill},
		"/v1/search":             {get: searchSkills},
		"/v1/findings":           {get: s.listFindings},
	}
}

func (s *Server) mountAPI(mux *http.ServeMux) {
	for path, byMethod := range s.routes() {
		mux.Handle(path, s.authenticated(s.dispatch(byMethod)))
	}
	mux.HandleFunc("GET "+openAPIPath, serveOpenAPI)
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, bus.ErrNotFound.With("there is no path %.200q; %s lists them, and a slash in a run's id is written %%2F", r.URL.Path, openAPIPath))
	})
}

func (s *Server) dispatch(byMethod methods) http.HandlerFunc {
	allowed := strings.Join(slices.Sorted(maps.Keys(byMethod)), ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		handle := byMethod[r.Method]
		if handle == nil {
			w.Header().Set("Allow", allowed)
			refuse(w, errMethod.With("this path takes %s", allowed))
			return
		}
		if err := handle(w, r, senderOf(r)); err != nil {
			if _, refused := errors.AsType[*bus.Error](err); !refused && r.Context().Err() == nil {
				s.opts.Log.Warn("could not answer", "path", r.Pattern, "cause", err)
			}
			refuse(w, err)
		}
	}
}

func me(w http.ResponseWriter, _ *http.Request, from *sender) error {
	return reply(w, http.StatusOK, from.Holder)
}

// The two codes that only HTTP has.
var (
	errUnauthorized = &bus.Error{Code: "unauthorized", Message: "send the header Authorization: Bearer TOKEN"}
	errMethod       = &bus.Error{Code: "method_not_allowed"}
)

var statusOfCode = map[string]int{
	bus.ErrBadRequest.Code:    http.StatusBadRequest,
	bus.ErrEmptyRequest.Code:  http.StatusBadRequest,
	errUnauthorized.Code:      http.StatusUnauthorized,
	bus.ErrForbidden.Code:     http.StatusForbidden,
	bus.ErrNotFound.Code:      http.StatusNotFound,
	bus.ErrUnknownSkill.Code:  http.StatusNotFound,
	errMethod.Code:            http.StatusMethodNotAllowed,
	bus.ErrConflict.Code:      http.StatusConflict,
	bus.ErrNotWaiting.Code:    http.StatusConflict,
	bus.ErrTooLarge.Code:      http.StatusRequestEntityTooLarge,
	bus.ErrInvalidArgs.Code:   http.StatusUnprocessableEntity,
	bus.ErrInvalidOutput.Code: http.StatusUnprocessableEntity,
	bus.ErrUnavailable.Code:   http.StatusServiceUnavailable,
}

// refusalOf takes an error that is no refusal for the bus's own trouble.
func refusalOf(err error) wire.Refusal {
	fault, refused := errors.AsType[*bus.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		fault = bus.ErrUnavailable.With("the gateway is stopping; try again")
	case !refused:
		fault = bus.ErrUnavailable.With("%v", err)
	}
	return wire.Refusal{Error: wire.Fault(*fault)}
}

func refuse(w http.ResponseWriter, err error) {
	refusal := refusalOf(err)
	if refusal.Error.Code == bus.ErrUnavailable.Code {
		w.Header().Set("Retry-After", "1")
	}
	_ = reply(w, cmp.Or(statusOfCode[refusal.Error.Code], http.StatusInternalServerError), refusal) // a refusal always encodes
}

func reply[T any](w http.ResponseWriter, status int, value T) error {
	data, err := jsonx.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // a client that has gone cannot be told
	return nil
}

// answer replies with what a call of the bus gave.
func answer[T any](w http.ResponseWriter, value T, err error) error {
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, value)
}

// readBody ignores the content type, as NATS has none.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := bus.ErrTooLarge.With("the body is larger than the limit of %d bytes", wire.MaxRequestBytes)
	if r.ContentLength > wire.MaxRequestBytes {
		return nil, tooLarge
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" || strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return nil, bus.ErrBadRequest.With("the body is plain text or JSON, neither compressed nor multipart")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxRequestBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	} else if err != nil {
		return nil, bus.ErrBadRequest.With("the body did not arrive whole: %v", err)
	}
	return body, nil
}

// readQuery fills a struct by its json tags. An unknown parameter is an error, so
// that a misspelt dry_run starts no real run. One with no value means true.
func readQuery[T any](r *http.Request) (into T, err error) {
	if r.URL.RawQuery == "" {
		return into, nil
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return into, bus.ErrBadRequest.With("the query: %v", err)
	}
	bare, fields := strings.Split(r.URL.RawQuery, "&"), map[string]string{}
	for name, given := range values {
		switch {
		case len(given) > 1:
			return into, bus.ErrBadRequest.With("the query: %.80s is given twice", name)
		case slices.Contains(bare, name):
			fields[name] = "true"
		case given[0] != "":
			fields[name] = given[0]
		}
	}
	if fault, ok := errors.AsType[*document.Error](document.Decode(document.Value{JSON: jsonx.Must(fields)}, &into)); ok {
		if strings.HasPrefix(fault.Err.Error(), "parsing time") {
			fault.Err = errors.New("write a time like 2027-01-31T09:00:00Z")
		}
		return into, bus.ErrBadRequest.With("the query: %.80s: %v", fault.Field, fault.Err)
	}
	return into, nil
}
