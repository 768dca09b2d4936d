package gateway

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/lint"
	"github.com/skillbus/skillbus/skills"
)

// linter checks a caller's catalogue in the background, once for each revision
// that someone asks about.
type linter struct {
	mu       sync.Mutex
	byCaller map[string]*verdict
	// turn lets one check run at a time, as a large one keeps a core busy.
	turn sync.Mutex
}

// verdict is the last check of a caller's catalogue.
type verdict struct {
	revision string
	report   lint.Report
	// checked is closed when the check under way ends. It is nil if there is none.
	checked chan struct{}
}

// findingsPage holds findings, errors first and then by skill.
type findingsPage struct {
	// Current is false while the catalogue is being checked. The rest is then of the last check.
	Current  bool           `json:"current"`
	Errors   int            `json:"errors"`
	Warnings int            `json:"warnings"`
	Findings []lint.Finding `json:"findings"`
	// Next is the offset of the next page, if there is one.
	Next int `json:"next,omitempty"`
}

func (s *Server) listFindings(w http.ResponseWriter, r *http.Request, from *sender) error {
	q, err := readQuery[struct {
		Skills string `json:"skills"`
		Offset int    `json:"offset"`
		Limit  int    `json:"limit"`
		Wait   hold   `json:"wait"`
	}](r)
	if err != nil {
		return err
	}
	if q.Offset < 0 || q.Limit < 0 {
		return bus.ErrBadRequest.With("offset and limit cannot be negative")
	}
	catalog, err := from.client.Catalog(r.Context(), bus.CatalogQuery{Limit: 1})
	if err != nil {
		return err
	}
	last := s.verdictOn(r.Context(), from.client, catalog.Revision, time.Duration(q.Wait))
	page := findingsPage{Current: last.revision == catalog.Revision, Errors: last.report.Errors, Warnings: last.report.Warnings}
	found := last.report.Findings
	if q.Skills != "" {
		wanted := strings.Split(q.Skills, ",")
		found = slices.DeleteFunc(slices.Clone(found), func(f lint.Finding) bool { return !slices.Contains(wanted, f.Skill) })
	}
	found = found[min(q.Offset, len(found)):]
	if limit := min(cmp.Or(q.Limit, pageSize), 10*pageSize); len(found) > limit {
		found, page.Next = found[:limit], q.Offset+limit
	}
	page.Findings = append([]lint.Finding{}, found...)
	return reply(w, http.StatusOK, page)
}

// verdictOn starts a check unless the last is of this revision, and waits a while for it.
func (s *Server) verdictOn(ctx context.Context, client *bus.Client, revision string, wait time.Duration) verdict {
	l := &s.linter
	l.mu.Lock()
	v := cmp.Or(l.byCaller[client.Caller()], &verdict{})
	l.byCaller[client.Caller()] = v
	if v.revision != revision && v.checked == nil {
		v.checked = make(chan struct{})
		// Close does not wait for it, since parts of a check cannot be cut short.
		go s.check(client, revision, v)
	}
	checked := v.checked
	l.mu.Unlock()
	if checked != nil {
		select {
		case <-checked:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return *v
}

func (s *Server) check(client *bus.Client, revision string, v *verdict) {
	l := &s.linter
	l.turn.Lock()
	report, err := lintCatalog(s.life, client)
	l.turn.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		v.revision, v.report = revision, *report
	} else if s.life.Err() == nil {
		s.opts.Log.Warn("could not lint the catalogue", "cause", err)
	}
	close(v.checked)
	v.checked = nil
}

func lintCatalog(ctx context.Context, client *bus.Client) (*lint.Report, error) {
	infos, err := client.Skills(ctx)
	if err != nil {
		return nil, err
	}
	in := lint.Input{Published: true}
	for _, info := range infos {
		in.Skills = append(in.Skills, skills.Restore(info.Manifest, skills.Origin{Source: info.Source}))
	}
	report, err := lint.Check(ctx, in)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(report.Findings, func(a, b lint.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Skill, b.Skill))
	})
	return report, nil
}
