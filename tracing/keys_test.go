package tracing_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/tracing"
)

func TestParseKeys(t *testing.T) {
	a, b := bothKeys[0], bothKeys[1]
	asPEM := func(key string) string {
		raw, _ := base64.RawURLEncoding.DecodeString(key)
		der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(raw))
		return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	}
	for _, text := range []string{
		a + "\n" + b, "# ours\n\n  " + a + " # until May\n" + b + "\n", a + "," + b, `[{"key": "` + a + `"}, {"key": "` + b + `", "since": "x"}]`, asPEM(a) + asPEM(b),
	} {
		if got, err := tracing.ParseKeys(text); !slices.Equal(got, bothKeys) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	// No text may give no keys and no error, since a Reader with none takes any.
	for text, want := range map[string]string{
		"": "no key", "# none\n": "no key", "[]": "no key", "-----BEGIN x": "no key", a + "\n" + b[1:]: "line 2", `[{"key": 1}]`: "JSON",
		string(sample(t, false)): "bundle", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"})): "private",
	} {
		if _, err := tracing.ParseKeys(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v", text, err)
		}
	}
}
