// Package encoder turns sentences into vectors, in-process and without cgo. It
// runs BERT models in the sentence-transformers folder format, fetches the
// default one from the Hugging Face hub, and keeps vectors on disk.
package encoder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
)

// batchTokens is the size at which a batch stops taking texts.
const batchTokens = 128

var (
	errClosed      = errors.New("encoder is closed")
	errInterrupted = errors.New("the batch was interrupted")
)

// Model is an open sentence encoder. It is safe for concurrent use.
type Model struct {
	id        string
	tokenizer *tokenizer
	network   *bert
	queue     queue

	mu      sync.RWMutex // read-held while a batch uses the mapped weights
	weights *tensorFile  // nil once closed
}

// Open loads the sentence-transformers model in dir: a BERT network with mean
// pooling and float32 safetensors weights. The error names what is missing or
// unsupported.
func Open(dir string) (*Model, error) {
	m, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("open encoder %s: %w", dir, err)
	}
	return m, nil
}

func open(dir string) (_ *Model, err error) {
	cfg, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	description, err := readFile(dir, "tokenizer.json")
	if err != nil {
		return nil, err
	}
	m := &Model{queue: queue{turn: make(chan struct{}, 1)}}
	if m.tokenizer, err = parseTokenizer(description, cfg); err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	if m.weights, err = openTensors(filepath.Join(dir, "model.safetensors")); err != nil {
		return nil, fmt.Errorf("model.safetensors: %w", err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, m.Close())
		}
	}()
	if m.network, err = loadBERT(cfg, m.weights); err != nil {
		return nil, fmt.Errorf("model.safetensors: %w", err)
	}
	if m.id, err = identify(dir, cfg, description, m.weights); err != nil {
		return nil, err
	}
	return m, nil
}

// ID names the model. Vectors are comparable only if they came from one ID. A
// model in a Hugging Face cache has the same ID on every machine; any other
// folder gets a new one whenever its weights file is modified or copied.
func (m *Model) ID() string { return m.id }

// Dimensions is the length of its vectors.
func (m *Model) Dimensions() int { return m.network.cfg.Hidden }

// Encode returns a unit vector for each text. A text beyond the model's token
// limit is cut at it. A vector does not depend on the other texts in the call.
func (m *Model) Encode(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, 0, len(texts))
	var batch [][]int32
	tokens := 0
	for i, text := range texts {
		ids := m.tokenizer.encode(text)
		batch = append(batch, ids)
		tokens += len(ids)
		if tokens < batchTokens && i < len(texts)-1 {
			continue
		}
		encoded, err := m.queue.encode(ctx, batch, m.encodeBatch)
		if err != nil {
			return nil, fmt.Errorf("encode: %w", err)
		}
		vectors = append(vectors, encoded...)
		batch, tokens = batch[:0], 0
	}
	return vectors, nil
}

func (m *Model) encodeBatch(batch [][]int32) ([][]float32, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.weights == nil {
		return nil, errClosed
	}
	if err := m.weights.checkUnchanged(); err != nil {
		return nil, err
	}
	return m.network.encode(batch)
}

// Close waits for the batches in progress and releases the weights. Encode
// fails from then on.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.weights == nil {
		return nil
	}
	err := m.weights.close()
	m.weights = nil
	return err
}
