package tracing_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/tracing"
)

// No change to a stored record passes, unless it still says the same.
func FuzzRecord(f *testing.F) {
	// The key is fixed, since each fuzzing process signs for itself.
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	path := filepath.Join(f.TempDir(), "key")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600); err != nil {
		f.Fatal(err)
	}
	signer, err := tracing.OpenSigner(path)
	if err != nil {
		f.Fatal(err)
	}
	start := tracing.Chain{Caller: "shop", Run: "a:1\n"}
	signed, end := start.Append(signer, time.Unix(1_800_000_000, 5), json.RawMessage(`{"to":"<a@example.com>"}`))
	f.Add([]byte(jsonx.Must(signed)))
	padded := signed
	padded.Signature += "\n"
	f.Add([]byte(jsonx.Must(padded)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r tracing.Record
		if json.Unmarshal(data, &r) != nil {
			return
		}
		chain, err := start.Follow(&r)
		r.Time = r.Time.UTC()
		stored, _ := jsonx.Marshal(r) // a time that does not encode is not the signed one
		same := string(stored) == string(jsonx.Must(signed)) && string(r.Body) == string(signed.Body)
		if err == nil && r.Key == signed.Key && (!same || chain != end) || err != nil && (same || chain != start) {
			t.Errorf("%s gives %+v, %v", data, chain, err)
		}
	})
}

// Whatever is not the signed bundle is refused with a Fault.
func FuzzBundle(f *testing.F) {
	f.Add(uint16(0), uint16(0), []byte("\n"))
	f.Add(uint16(2000), uint16(700), []byte(`{"checkpoint":{"v":2}}`))
	bundle := sample(f, false)
	f.Fuzz(func(t *testing.T, at, drop uint16, put []byte) {
		from := int(at) % len(bundle)
		changed := slices.Concat(bundle[:from], put, bundle[min(from+int(drop), len(bundle)):])
		if !bytes.Equal(bytes.TrimPrefix(changed, []byte("\uFEFF")), bundle) {
			faultOf(t, changed, bothKeys)
		}
	})
}
