//go:build unix

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/skillbus/skillbus/internal/natsconfig"
)

// certificates writes ca.pem, and a certificate and key that it has signed for server and client.
func (m *machine) certificates() {
	var ca *x509.Certificate
	var caKey ed25519.PrivateKey
	for i, name := range []string{"ca", "server", "client"} {
		public, key, _ := ed25519.GenerateKey(rand.Reader)
		cert := &x509.Certificate{
			SerialNumber: big.NewInt(int64(i + 1)), Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
			IsCA: i == 0, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		}
		if i == 0 {
			ca, caKey = cert, key
		}
		m.write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, cert, ca, public, caKey))})))
		m.write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
	}
}

// connects checks that settings, which are variables and then flags, do or do not get
// skillbus onto a server, and the nats tool likewise if it is installed.
func (m *machine) connects(want bool, variables, flags string) {
	m.Helper()
	said, _ := m.command("sh", "-c", variables+" skillbus doctor --timeout 5s "+flags).CombinedOutput()
	if got := strings.Contains(string(said), "connected to"); got != want || strings.Contains(string(said), "s3cret") {
		m.Errorf("with %s %s, skillbus says:\n%s", variables, flags, said)
	}
	if _, err := exec.LookPath("nats"); err != nil {
		return
	}
	said, err := m.command("sh", "-c", variables+" nats pub hello there "+strings.ReplaceAll(flags, "--nats-user", "--user")).CombinedOutput()
	if (err == nil) != want {
		m.Errorf("with %s %s, the nats tool says:\n%s", variables, flags, said)
	}
}

func (m *machine) natsURL(name, config string) string {
	m.write(name, config)
	return m.startNATS(name).ClientURL()
}

func TestLoginsAreThoseOfTheNATSTool(t *testing.T) {
	m := newMachine(t)
	key := must(nkeys.CreateUser())
	m.write("user.nk", string(must(key.Seed())))
	users := m.natsURL("users.conf", fmt.Sprintf("authorization {users: [{user: ann, password: s3cret}, {nkey: %s}]}", must(key.PublicKey())))
	token := m.natsURL("token.conf", "authorization {token: s3cret}")
	m.connects(true, "NATS_URL="+users+" NATS_USER=ann NATS_PASSWORD=s3cret", "")
	m.connects(true, "NATS_URL="+token+" NATS_USER=bob NATS_PASSWORD=wrong", "-s "+users+" --nats-user ann --password s3cret")
	m.connects(false, "", "-s "+strings.Replace(users, "//", "//bob:s3cret@", 1))
	m.connects(true, "NATS_NKEY=user.nk", "-s "+users)
	m.connects(true, "NATS_TOKEN=s3cret", "-s "+token)
	m.connects(true, "NATS_USER=s3cret", "-s "+token)

	m.write("nats/context/good.json", fmt.Sprintf(`{"url": %q, "user": "ann", "password": "env://SECRET"}`, users))
	m.write("nats/context/bad.json", fmt.Sprintf(`{"url": %q, "user": "ann", "password": "wrong"}`, users))
	m.write("nats/context.txt", "good\n")
	m.env = append(m.env, "SECRET=s3cret")
	m.connects(true, "", "")
	m.connects(false, "", "--no-context -s "+users)
	m.connects(false, "NATS_CONTEXT=bad", "")
	m.connects(true, "NATS_CONTEXT=bad", "--context nats/context/good.json")
	m.connects(true, "NATS_USER=ann NATS_PASSWORD=s3cret", "--context bad")
	m.connects(false, "NATS_URL="+token, "--context good")
	m.connects(false, "", "--context missing")
}

func TestTLS(t *testing.T) {
	m := newMachine(t)
	m.certificates()
	tls := func(more string) string {
		return fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %q, timeout: 30, %s}\n", m.path("server.pem"), m.path("server.key"), m.path("ca.pem"), more)
	}
	plain := "-s " + m.natsURL("plain.conf", tls("verify: false"))
	m.connects(false, "", plain)
	m.connects(true, "NATS_CA=ca.pem", plain)

	// The generated config, included in one that adds TLS.
	m.skillbus(0, "nats-config", "-o", "nats", "--store-dir", m.path("store"))
	url := m.natsURL("strict.conf", "include nats/nats.conf\n"+tls("verify: true, handshake_first: true"))
	m.skillbus(0, "nats-config", "-o", "nats", "--server", url)
	const client = " --tlsca ca.pem --tlscert client.pem --tlskey client.key"
	m.connects(false, "", login("admin")+" --tlsfirst --tlsca ca.pem")
	m.connects(false, "", login("admin")+client)
	m.connects(true, "NATS_CA=ca.pem NATS_CERT=client.pem NATS_KEY=client.key", login("admin")+" --tls-first")

	flags := strings.Fields("--tlsfirst" + client)
	m.service("router", append(flags, login("router"))...)
	m.service("skillworker", append(flags, login("pack-office"), "--skills", "builtin:office")...)
	m.exec(0, "sh", "-c", m.skillbus(3, slices.Concat([]string{"ask", mainJob, login("caller-default")}, flags)...).resume()).says("succeeded")
	m.skillbus(0, slices.Concat([]string{"doctor", login("router"), "--system", "nats/users/system.json"}, flags)...).says("every write is synced")
}

// With an operator, the rights that nats-config prints go into each user's JWT.
func TestOperatorMode(t *testing.T) {
	m := newBank(t)
	plan := decode[natsconfig.Plan](m.skillbus(0, "nats-config", "--json", "--skills", "bank"))
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	public := func(key nkeys.KeyPair) string { return must(key.PublicKey()) }
	claims := jwt.NewAccountClaims(public(account))
	claims.Limits.JetStreamTieredLimits = jwt.JetStreamTieredLimits{"R1": {DiskStorage: 64 << 20, MemoryStorage: 256 << 20, Streams: -1, Consumer: -1}}
	url := m.natsURL("nats.conf", fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}\njetstream {store_dir: %q}\nmax_control_line: 64KB",
		must(jwt.NewOperatorClaims(public(operator)).Encode(operator)), public(system), must(jwt.NewAccountClaims(public(system)).Encode(operator)),
		public(account), must(claims.Encode(operator)), m.path("store")))
	m.env = append(m.env, "NATS_URL="+url)
	as := map[string][]string{}
	for _, u := range plan.Users {
		key := must(nkeys.CreateUser())
		user := jwt.NewUserClaims(public(key))
		user.Pub.Allow, user.Sub.Allow = u.Publish, u.Subscribe
		token, seed := must(user.Encode(account)), must(key.Seed())
		m.write(u.Name+".creds", string(must(jwt.FormatUserConfig(token, seed))))
		if as[u.Name] = []string{"--creds", u.Name + ".creds", "--inbox-prefix", u.Inbox}; u.Name == "admin" {
			m.connects(true, "NATS_CREDS=admin.creds", "")
			m.connects(true, "NATS_JWT="+token+" NATS_SEED="+string(seed), "")
			m.connects(false, "NATS_JWT="+token, "")
		}
	}
	m.write("gate", "")
	router := m.service("router", as["router"]...)
	worker := m.service("skillworker", append(as["worker-bank"], "--skills", "bank")...)
	m.exec(0, "sh", "-c", m.skillbus(3, append([]string{"ask", "pay the invoice"}, as["caller-default"]...)...).resume())
	m.ledgerIs("pay")
	m.skillbus(0, append([]string{"doctor"}, as["router"]...)...).says("of 64 MiB is free", "has what it needs")
	noneRefused(t, router, worker)
}
