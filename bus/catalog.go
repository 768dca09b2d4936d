package bus

import (
	"context"
	"strings"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// SkillInfo is the version of a skill that a new run would get.
type SkillInfo struct {
	skills.Manifest
	Digest string `json:"digest"`
	Source string `json:"source,omitempty"`
	// Workers counts the live workers that run this version.
	Workers int `json:"workers"`
	// Versions lists all that are offered, highest first.
	Versions []string `json:"versions"`
}

// CatalogQuery names one skill by ID, or a page of those whose ids sort after After.
type CatalogQuery struct {
	ID    string `json:"id,omitempty"`
	After string `json:"after,omitempty"`
}

// CatalogPage holds skills in the order of their ids.
type CatalogPage struct {
	Skills []SkillInfo `json:"skills"`
	// Next is the After of the next page, if there is one.
	Next string `json:"next,omitempty"`
}

// Skills lists the skills that the caller may use.
func (c *Client) Skills(ctx context.Context) ([]SkillInfo, error) {
	all := []SkillInfo{}
	for query := (CatalogQuery{}); ; {
		page, err := call[CatalogPage](ctx, c, "catalog", "list", query)
		if err != nil {
			return nil, err
		}
		if all, query.After = append(all, page.Skills...), page.Next; page.Next == "" {
			return all, nil
		}
	}
}

// Skill describes one skill.
func (c *Client) Skill(ctx context.Context, id string) (*SkillInfo, error) {
	return call[*SkillInfo](ctx, c, "catalog", "get", CatalogQuery{ID: id})
}

// SearchQuery asks for the skills that fit some words.
type SearchQuery struct {
	Text string `json:"text"`
}

// Match is a skill that a search found, with a score between 0 and 1.
type Match struct {
	SkillInfo
	Score float64 `json:"score"`
}

// Matches holds up to ten, the likeliest first.
type Matches struct {
	Skills []Match `json:"skills"`
}

// Search finds skills that the caller may use, as the prefilter does for a request.
// It starts no run, and asks no model.
func (c *Client) Search(ctx context.Context, text string) ([]Match, error) {
	found, err := call[Matches](ctx, c, "catalog", "search", SearchQuery{text})
	return found.Skills, err
}

// Retirement takes versions of a skill out of use, or with Undo brings them back.
type Retirement struct {
	ID string `json:"id"`
	// Version is 0.0.0 for all drafts, and empty for every version that the bus has seen so far.
	Version string `json:"version,omitempty"`
	Undo    bool   `json:"undo,omitempty"`
}

// Retired answers a Retirement.
type Retired struct {
	ID string `json:"id"`
	// Versions are those that it named, highest first.
	Versions []string `json:"versions"`
	// Current is the version that a new run gets now, if there is any.
	Current string `json:"current,omitempty"`
}

// Retire keeps new plans from getting a version, even while workers offer it. It
// needs the rights of a worker in the skill's namespace, and not a caller's.
func (c *Client) Retire(ctx context.Context, r Retirement) (*Retired, error) {
	r.ID = strings.ToLower(strings.TrimSpace(r.ID))
	if err := skills.CheckID(r.ID); err != nil {
		return nil, ErrBadRequest.With("the id %v", err)
	}
	namespace := skills.Namespace(r.ID)
	return request[*Retired](ctx, c, c.prefix.Worker(namespace, "retire"), c.login.Require(wire.WorkerRole, namespace), r)
}
