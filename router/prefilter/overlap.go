package prefilter

import (
	"context"
	"math"
	"slices"

	"github.com/skillbus/skillbus/router/prefilter/index"
)

// Beyond measures how plainly h's clause names h's skill in what the other
// skills leave unexplained. A word that is typical of it alone gives about 1.
func (h Hit) Beyond(others ...Hit) float64 {
	var words float64
	for _, t := range h.query.terms {
		if !t.light {
			words += t.mass * h.excess(t.Text, others)
		}
	}
	if !h.query.dense() {
		return 1.75 * words
	}
	// The partial correlation of clause and skill, given the others.
	clause, skill := h.query.vector.Floats(), h.match.centre.Floats()
	var basis [][]float32
	for _, o := range others {
		axis := o.match.centre.Floats()
		for _, b := range basis {
			add(axis, -dot(axis, b), b)
		}
		basis = append(basis, unit(axis))
		add(clause, -dot(clause, axis), axis)
		add(skill, -dot(skill, axis), axis)
	}
	// Across scripts the vectors must speak for the words too.
	return words + (1.5+1.5*h.query.foreign(h.match.doc))*max(0, dot(unit(clause), unit(skill)))
}

// Explains is the share of the clause's words that h's skill has, in its own
// texts or those of its arguments. It is 1 for a clause with no words of weight.
func (h Hit) Explains() float64 {
	known, total := 0.1, 0.1
	for _, t := range h.query.terms {
		if h.match.doc.terms.Weight(t.key) > 0 || h.match.doc.argues(t.key) {
			known += t.Weight
		}
		total += t.Weight
	}
	return known / total
}

// Named is the share of the name of h's skill that its clause has, in words that
// the other skill and its arguments lack.
func (h Hit) Named(other Hit) (share float64) {
	for _, term := range h.match.doc.name {
		if h.query.has[term] && other.match.doc.terms.Weight(term) == 0 && !other.match.doc.argues(term) {
			share += 1 / float64(len(h.match.doc.name))
		}
	}
	return share
}

// nameWeight is about the weight of a term in both name and description.
const nameWeight = 0.7

// excess is how much more typical a term is of h's skill than of any other.
func (h Hit) excess(term string, others []Hit) float64 {
	weight := h.match.doc.terms.Weight(index.KeyOf(term))
	excess := weight
	for _, o := range others {
		theirs := o.match.doc.terms.Weight(index.KeyOf(term))
		if weight >= nameWeight && theirs < nameWeight {
			// Merely mentioning a skill's name does not explain it.
			theirs /= 3
		}
		excess = min(excess, weight-theirs)
	}
	return max(excess, 0)
}

// Place is where its clause names h's skill rather than the other's, from 0 at
// the start to 1 at the end. It is 0.5 if no word does.
func (h Hit) Place(other Hit) float64 {
	sum, total := 0.5e-3, 1e-3
	for i, t := range h.query.terms {
		weight := t.mass * h.excess(t.Text, []Hit{other})
		sum, total = sum+weight*(float64(i)+0.5)/float64(len(h.query.terms)), total+weight
	}
	return sum / total
}

// Acts reports whether a verb of the clause is a main word of h's skill, and
// not of the others.
func (h Hit) Acts(others ...Hit) bool {
	return slices.ContainsFunc(h.query.verbs, func(verb string) bool { return h.excess(verb, others) >= 0.5 })
}

// Likeness is how alike two skills are worded, from 0 to 1. It is 0 if the
// name of just one says that it undoes something, as with "start" and "stop".
func (h Hit) Likeness(other Hit) float64 {
	if h.match.doc.reverse != other.match.doc.reverse {
		return 0
	}
	product := func(a, b *document) (sum float64) {
		for _, t := range a.terms {
			if !slices.Contains(a.stops, t.Key) {
				sum += t.Weight * b.terms.Weight(t.Key)
			}
		}
		return sum
	}
	a, b := h.match.doc, other.match.doc
	return product(a, b) / max(math.Sqrt(product(a, a)*product(b, b)), 1e-9)
}

// Neighbour is a skill that the search finds for another skill's own words.
type Neighbour struct {
	// Own is the skill whose words were searched for, and Other the one found.
	Own, Other Hit
}

// Cosine is how close the two skills' texts lie on the whole. It is 0 in a search
// by keywords only.
func (n Neighbour) Cosine() float64 { return n.Own.match.centre.Cosine(n.Other.match.centre) }

// Neighbours searches for each skill's name and purpose, and lists up to limit
// other skills for each, best first. It encodes nothing but the skills, since it
// searches with their stored vectors. The notes are those of Found.
func (p *Prefilter) Neighbours(ctx context.Context, limit int) (neighbours []Neighbour, notes []string, err error) {
	_, trouble := p.awaitEncoder(ctx)
	p.refresh()
	v := p.newView(nil)
	if trouble == nil && v.bare {
		trouble = errIndexing
	}
	if trouble != nil {
		notes = []string{"searched by keywords only: " + trouble.Error()}
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, d := range p.catalog.sorted {
		var vector index.Vector
		if trouble == nil {
			vector = d.entry.Centre
		}
		q := p.catalog.newQuery(d.texts[0], vector, v.size)
		named, err := p.catalog.local.Nominate(ctx, []index.Query{q.indexed()}, v.scope, nominees)
		if err != nil {
			return nil, nil, err
		}
		docs := v.admit(named[0])
		if !slices.Contains(docs, d) {
			docs = append(docs, d)
		}
		hits := q.hits(q.matches(docs))
		at := find(hits, d.skill.ID)
		own := hits[at]
		for _, other := range slices.Delete(hits, at, at+1)[:min(len(hits)-1, limit)] {
			neighbours = append(neighbours, Neighbour{own, other})
		}
	}
	return neighbours, notes, ctx.Err()
}
