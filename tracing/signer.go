package tracing

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Signer holds a router's Ed25519 key.
type Signer struct {
	key    ed25519.PrivateKey
	public string
}

func newSigner(key ed25519.PrivateKey) *Signer {
	return &Signer{key, encoding.EncodeToString(key[ed25519.SeedSize:])}
}

// NewSigner makes a key that lives only in memory.
func NewSigner() *Signer {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // documented never to fail
	return newSigner(ed25519.NewKeyFromSeed(seed))
}

// Public is the public key, as records name it.
func (s *Signer) Public() string { return s.public }

func (s *Signer) sign(message []byte) string {
	return encoding.EncodeToString(ed25519.Sign(s.key, message))
}

// OpenSigner reads a PKCS #8 PEM key, such as `openssl genpkey -algorithm ed25519`
// writes. If there is no file, it makes one that only its owner can read.
func OpenSigner(path string) (*Signer, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return nil, fmt.Errorf("create the trace key: %w", err)
		}
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("read the trace key: %w", err)
	}
	if block, _ := pem.Decode(data); block != nil {
		parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok && err == nil {
			return newSigner(key), nil
		}
	}
	return nil, fmt.Errorf("the trace key %s is not an Ed25519 private key in PKCS #8 PEM", path)
}

// createKey links a finished file into place, so that of two routers that start
// together, both read the same whole key.
func createKey(path string) error {
	der, err := x509.MarshalPKCS8PrivateKey(NewSigner().key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	if err := errors.Join(pem.Encode(f, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(f.Name(), path) // a file system without links
	}
	return nil
}
