package encoder

import (
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
)

// bert is the network. Activations hold one row for each token of a batch, text
// after text, so nothing is spent on padding.
type bert struct {
	cfg config
	// words is the token table. It is most of the file, so its rows are read as
	// needed: touching them through the mapping would make them resident.
	words      *io.SectionReader
	positions  []float32
	tokenTypes []float32
	norm       layerNorm
	layers     []layer
	scratch    sync.Pool // of *[]float32
}

type layer struct {
	query, key, value, merge linear
	expand, contract         linear
	attentionNorm, finalNorm layerNorm
}

// span is the rows of one text.
type span struct{ start, end int }

func loadBERT(c config, f *tensorFile) (*bert, error) {
	start, end, err := f.locate("embeddings.word_embeddings.weight", c.Vocabulary, c.Hidden)
	floats := func(name string, shape ...int) (values []float32) {
		if err == nil {
			values, err = f.floats(name, shape...)
		}
		return values
	}
	dense := func(name string, in, out int) linear {
		return linear{in, out, floats(name+".weight", out, in), floats(name+".bias", out)}
	}
	norm := func(name string) layerNorm {
		return layerNorm{floats(name+".LayerNorm.weight", c.Hidden), floats(name+".LayerNorm.bias", c.Hidden), c.Epsilon}
	}
	b := &bert{
		cfg:        c,
		words:      io.NewSectionReader(f.file, start, end-start),
		positions:  floats("embeddings.position_embeddings.weight", c.Positions, c.Hidden),
		tokenTypes: floats("embeddings.token_type_embeddings.weight", c.TokenTypes, c.Hidden),
		norm:       norm("embeddings"),
		scratch:    sync.Pool{New: func() any { return new([]float32) }},
	}
	for i := range c.Layers {
		p := fmt.Sprintf("encoder.layer.%d.", i)
		b.layers = append(b.layers, layer{
			query:         dense(p+"attention.self.query", c.Hidden, c.Hidden),
			key:           dense(p+"attention.self.key", c.Hidden, c.Hidden),
			value:         dense(p+"attention.self.value", c.Hidden, c.Hidden),
			merge:         dense(p+"attention.output.dense", c.Hidden, c.Hidden),
			expand:        dense(p+"intermediate.dense", c.Hidden, c.Intermediate),
			contract:      dense(p+"output.dense", c.Intermediate, c.Hidden),
			attentionNorm: norm(p + "attention.output"),
			finalNorm:     norm(p + "output"),
		})
	}
	return b, err
}

// encode returns the mean-pooled unit vector of each token sequence.
func (b *bert) encode(batch [][]int32) ([][]float32, error) {
	texts := make([]span, len(batch))
	rows := 0
	for i, ids := range batch {
		texts[i] = span{rows, rows + len(ids)}
		rows += len(ids)
	}
	hidden := b.cfg.Hidden
	n, total := rows*hidden, rows*(5*hidden+b.cfg.Intermediate)
	scratch := b.scratch.Get().(*[]float32)
	defer b.scratch.Put(scratch)
	if len(*scratch) < total {
		*scratch = make([]float32, total)
	}
	s := *scratch
	x, y, q, k, v, wide := s[:n], s[n:2*n], s[2*n:3*n], s[3*n:4*n], s[4*n:5*n], s[5*n:total]

	for i, ids := range batch {
		if err := b.embed(x[texts[i].start*hidden:texts[i].end*hidden], ids); err != nil {
			return nil, err
		}
	}
	for _, l := range b.layers {
		parallel(l.query.blocks(), func(i int) {
			l.query.apply(q, x, i, nil)
			l.key.apply(k, x, i, nil)
			l.value.apply(v, x, i, nil)
		})
		parallel(len(texts)*b.cfg.Heads, func(i int) {
			t, head := texts[i/b.cfg.Heads], i%b.cfg.Heads
			from, to := t.start*hidden, t.end*hidden
			attend(q[from:to], k[from:to], v[from:to], hidden, hidden/b.cfg.Heads, head)
		})
		parallel(l.merge.blocks(), func(i int) { l.merge.apply(y, q, i, nil) })
		l.attentionNorm.addAndApply(x, y)
		parallel(l.expand.blocks(), func(i int) { l.expand.apply(wide, x, i, gelu) })
		parallel(l.contract.blocks(), func(i int) { l.contract.apply(y, wide, i, nil) })
		l.finalNorm.addAndApply(x, y)
	}

	vectors := make([][]float32, len(texts))
	for i, t := range texts {
		var err error
		if vectors[i], err = pool(x[t.start*hidden:t.end*hidden], hidden); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

// embed fills x with the input rows of one text.
func (b *bert) embed(x []float32, ids []int32) error {
	hidden := b.cfg.Hidden
	raw := make([]byte, 4*hidden)
	for i, id := range ids {
		if _, err := b.words.ReadAt(raw, int64(id)*int64(len(raw))); err != nil {
			return fmt.Errorf("read token table: %w", err)
		}
		row := x[i*hidden:][:hidden]
		decodeFloats(row, raw)
		for j := range row {
			row[j] += b.tokenTypes[j]
		}
	}
	b.norm.addAndApply(x, b.positions)
	return nil
}

// pool returns the mean of the rows of x, scaled to unit length.
func pool(x []float32, width int) ([]float32, error) {
	sum := make([]float32, width)
	for ; len(x) > 0; x = x[width:] {
		for j := range sum {
			sum[j] += x[j]
		}
	}
	var squares float64
	for _, v := range sum {
		squares += float64(v) * float64(v)
	}
	if squares == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return nil, errors.New("the model gave a vector that is zero or not finite: its weights are damaged")
	}
	length := math.Sqrt(squares)
	for j, v := range sum {
		sum[j] = float32(float64(v) / length)
	}
	return sum, nil
}
