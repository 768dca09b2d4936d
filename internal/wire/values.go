package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/skillbus/skillbus/skills"
)

// A value too large for a message travels in chunks, through a router. Only
// routers reach the stream that stores it.

// ChunkBytes is the size of each chunk of a value but its last.
const ChunkBytes = 512 << 10

// Stored names a value that a run keeps outside its trace.
type Stored struct {
	// Digest is the SHA-256 of the value's JSON, in hex.
	Digest string `json:"digest"`
	Bytes  int    `json:"bytes"`
}

// StoredAs is the name of a value.
func StoredAs(value []byte) Stored {
	sum := sha256.Sum256(value)
	return Stored{hex.EncodeToString(sum[:]), len(value)}
}

// Check refuses a name that no value within the limit has.
func (s Stored) Check() error {
	if sum, err := hex.DecodeString(s.Digest); err != nil || len(sum) != sha256.Size {
		return errors.New(`"digest" is the value's SHA-256, in hex`)
	}
	if s.Bytes < 1 || s.Bytes > skills.MaxValueBytes {
		return fmt.Errorf("a value has 1 to %d bytes", skills.MaxValueBytes)
	}
	return nil
}

// Put stores one chunk of a value, for a step that is running.
type Put struct {
	Attempt
	Value Stored `json:"value"`
	// Offset is a multiple of ChunkBytes.
	Offset int    `json:"offset"`
	Data   []byte `json:"data"`
}

// Read asks for a chunk of a step's arguments, or of a child's output.
type Read struct {
	Attempt
	Child  string `json:"child,omitempty"`
	Offset int    `json:"offset"`
}

// Chunk is a part of a value's JSON.
type Chunk struct {
	Data []byte `json:"data"`
	// Bytes is the size of the whole.
	Bytes int `json:"bytes"`
}

// ChunkOf is the part of a value that starts at an offset, or empty past its end.
func ChunkOf(value []byte, offset int) Chunk {
	offset = min(max(offset, 0), len(value))
	return Chunk{value[offset:min(offset+ChunkBytes, len(value))], len(value)}
}

// Download joins the chunks of a value.
func Download(read func(offset int) (Chunk, error)) ([]byte, error) {
	var value []byte
	for {
		chunk, err := read(len(value))
		if err != nil {
			return nil, err
		}
		if value == nil {
			value = make([]byte, 0, min(max(chunk.Bytes, 0), skills.MaxValueBytes))
		}
		if value = append(value, chunk.Data...); len(value) >= chunk.Bytes {
			return value, nil
		}
		if len(chunk.Data) == 0 {
			return nil, errors.New("the value ends too soon")
		}
	}
}
