package gateway

import (
	"cmp"
	"net/http"

	"github.com/skillbus/skillbus/bus"
)

// pageSize is the default of a list's limit.
const pageSize = 100

func listSkills(w http.ResponseWriter, r *http.Request, from *sender) error {
	q, err := readQuery[struct {
		After  string `json:"after"`
		Filter string `json:"filter"`
		Limit  int    `json:"limit"`
	}](r)
	if err != nil {
		return err
	}
	page, err := from.client.Catalog(r.Context(), bus.CatalogQuery{After: q.After, Filter: q.Filter, Limit: cmp.Or(q.Limit, pageSize), Depth: true})
	return answer(w, page, err)
}

func getSkill(w http.ResponseWriter, r *http.Request, from *sender) error {
	info, err := from.client.Describe(r.Context(), bus.CatalogQuery{ID: r.PathValue("id"), Depth: true})
	return answer(w, info, err)
}

func searchSkills(w http.ResponseWriter, r *http.Request, from *sender) error {
	q, err := readQuery[bus.SearchQuery](r)
	if err != nil {
		return err
	}
	found, err := from.client.Search(r.Context(), q.Text)
	return answer(w, bus.Matches{Skills: found}, err)
}
