package encoder

import (
	"math"
	"sync"
)

// blockWidth is how many outputs of a linear layer make one unit of work. Their
// weights stay in the processor's cache while every token passes over them.
const blockWidth = 16

// linear is a dense layer with one row of weights for each output.
type linear struct {
	in, out      int
	weight, bias []float32
}

func (l linear) blocks() int { return (l.out + blockWidth - 1) / blockWidth }

// apply computes one block of the columns of y from x. activate may be nil.
func (l linear) apply(y, x []float32, block int, activate func([]float32)) {
	from := block * blockWidth
	to := min(from+blockWidth, l.out)
	weight := l.weight[from*l.in : to*l.in]
	for row := range len(x) / l.in {
		out := y[row*l.out+from : row*l.out+to]
		dots(out, weight, l.in, x[row*l.in:][:l.in])
		for i, bias := range l.bias[from:to] {
			out[i] += bias
		}
		if activate != nil {
			activate(out)
		}
	}
}

// attend runs one head of self-attention over the rows of one text. The head
// owns size columns of each row, and its result replaces them in q.
func attend(q, k, v []float32, width, size, head int) {
	rows, column := len(q)/width, head*size
	scale := float32(1 / math.Sqrt(float64(size)))
	scores := make([]float32, rows)
	for row := range rows {
		query := q[row*width+column:][:size]
		dots(scores, k[column:], width, query)
		top := scores[0]
		for _, s := range scores {
			top = max(top, s)
		}
		var sum float32
		for i, s := range scores {
			scores[i] = float32(math.Exp(float64((s - top) * scale)))
			sum += scores[i]
		}
		blend(query, v[column:], width, scores, 1/sum)
	}
}

const (
	geluRange = 6   // beyond it, the normal distribution is 0 or 1 in float32
	geluSteps = 256 // table entries for each unit; interpolation is then within 1e-6
)

// normalCDF is a table because math.Erf would take a sixth of the encoding time.
var normalCDF = sync.OnceValue(func() []float32 {
	table := make([]float32, 2*geluRange*geluSteps+2)
	for i := range table {
		table[i] = float32(0.5 + 0.5*math.Erf((float64(i)/geluSteps-geluRange)/math.Sqrt2))
	}
	return table
})

func gelu(x []float32) {
	table := normalCDF()
	for i, v := range x {
		if v <= -geluRange {
			x[i] = 0
		} else if v < geluRange {
			at := (v + geluRange) * geluSteps
			j := int(at)
			x[i] = v * (table[j] + (at-float32(j))*(table[j+1]-table[j]))
		}
	}
}

type layerNorm struct {
	weight, bias []float32
	epsilon      float64
}

// addAndApply replaces each row of x with the normalised sum of it and that row of y.
func (n layerNorm) addAndApply(x, y []float32) {
	width := len(n.weight)
	for ; len(x) > 0; x, y = x[width:], y[width:] {
		row := x[:width]
		var sum, squares float64
		for j := range row {
			row[j] += y[j]
			v := float64(row[j])
			sum += v
			squares += v * v
		}
		mean := sum / float64(width)
		scale := float32(1 / math.Sqrt(max(0, squares/float64(width)-mean*mean)+n.epsilon))
		for j, v := range row {
			row[j] = (v-float32(mean))*scale*n.weight[j] + n.bias[j]
		}
	}
}
