// Package tracing is the audit record. It chains, signs, bundles and verifies
// bodies that it does not read.
package tracing

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Version is the format of the records that this package writes.
const Version = 1

// ErrVersion marks a record of a format that this package does not know.
var ErrVersion = errors.New("the record was written by a newer skillbus")

var encoding = base64.RawURLEncoding.Strict()

// Record is one transition of a run.
type Record struct {
	Version int    `json:"v"`
	Caller  string `json:"caller"`
	Run     string `json:"run"`
	// Position counts from 1.
	Position int       `json:"position"`
	Time     time.Time `json:"time"`
	// Previous is the hash of the record before, or empty for the first.
	Previous string `json:"previous,omitempty"`
	// Key is the signer's public key.
	Key       string          `json:"key"`
	Signature string          `json:"signature"`
	Body      json.RawMessage `json:"body"`
}

// Hash covers everything but the signature.
func (r *Record) Hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "skillbus-trace\n%d\n%d:%s\n%d:%s\n%d\n%d\n%s\n%s\n%x",
		r.Version, len(r.Caller), r.Caller, len(r.Run), r.Run, r.Position, r.Time.UnixNano(),
		r.Previous, r.Key, sha256.Sum256(r.Body)))
	return encoding.EncodeToString(sum[:])
}

// Chain is the end of one run's records. With only Caller and Run set, it has none.
type Chain struct {
	Caller, Run string
	Length      int
	// Head is the last record's hash.
	Head string
}

// Append signs the next record, and returns the chain that ends with it. The
// body must be compact JSON, and the record be encoded without HTML escaping:
// the hash covers the body's exact bytes.
func (c Chain) Append(signer *Signer, at time.Time, body json.RawMessage) (Record, Chain) {
	r := Record{
		Version: Version, Caller: c.Caller, Run: c.Run, Position: c.Length + 1, Time: at.UTC(),
		Previous: c.Head, Key: signer.Public(), Body: body,
	}
	c.Length, c.Head = r.Position, r.Hash()
	r.Signature = signer.sign([]byte(c.Head))
	return r, c
}

// Follow checks that r is the next record and that r.Key signed it, and returns
// the chain that ends with it. Whether to trust r.Key is the caller's to say.
func (c Chain) Follow(r *Record) (Chain, error) {
	next, err := c.Link(r)
	if err == nil && !verifies(r.Key, []byte(next.Head), r.Signature) {
		return c, fmt.Errorf("the signature of record %d does not match", r.Position)
	}
	return next, err
}

// Link is Follow without the signature, which is most of its cost. The signature of
// a chain's last record vouches for the content of all.
func (c Chain) Link(r *Record) (Chain, error) {
	switch {
	case r.Version > Version:
		return c, fmt.Errorf("%w (format %d)", ErrVersion, r.Version)
	case r.Caller != c.Caller || r.Run != c.Run:
		return c, errors.New("the record belongs to another run")
	case r.Position != c.Length+1:
		return c, fmt.Errorf("record %d stands where %d should", r.Position, c.Length+1)
	case r.Previous != c.Head:
		return c, fmt.Errorf("record %d does not follow the one before it", r.Position)
	case !time.Unix(0, r.Time.UnixNano()).Equal(r.Time): // the hash would be that of another time
		return c, fmt.Errorf("the time of record %d is out of range", r.Position)
	}
	c.Length, c.Head = r.Position, r.Hash()
	return c, nil
}

// Signed reports whether r.Key signed the record, wherever it may belong.
func (r *Record) Signed() bool { return verifies(r.Key, []byte(r.Hash()), r.Signature) }

// Seal names a run as it stood after this record, and tells nothing of it. The hash
// would not do: whoever can guess a short body could check the guess against that,
// but cannot compute a signature.
func (r *Record) Seal() string { return digestOf([]byte(r.Signature))[:22] }

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return encoding.EncodeToString(sum[:])
}

func verifies(key string, message []byte, signature string) bool {
	public, keyErr := encoding.DecodeString(key)
	raw, signatureErr := encoding.DecodeString(signature)
	// The decoder passes over line breaks, and no hash covers the signature's spelling.
	return keyErr == nil && signatureErr == nil && len(public) == ed25519.PublicKeySize &&
		encoding.EncodeToString(raw) == signature && ed25519.Verify(public, message, raw)
}
