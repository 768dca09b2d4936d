package tracing

import (
	"encoding/json"
	"fmt"
	"time"
)

// A bundle is JSON Lines, in pages. A page starts with a signed checkpoint, which
// lists the digest of each line that follows and of the checkpoint before. So a reader
// knows what each line must be before it comes to it, and holds one page at a time.

// BundleVersion is the format of the bundles that this package writes.
const BundleVersion = 1

// Filter chooses runs. A field that is not set matches all.
type Filter struct {
	Caller string `json:"caller,omitempty"`
	User   string `json:"user,omitempty"`
	// Skill is the id of a skill that the run has a step for, or its namespace.
	Skill string `json:"skill,omitempty"`
	Run   string `json:"run,omitempty"`
	// Since and Until bound when a run began. Until is not included.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Header is what each checkpoint of a bundle says of the whole.
type Header struct {
	// Time is when the export began. The runs are as they stood then.
	Time   time.Time `json:"time"`
	Filter Filter    `json:"filter"`
	// Redacted says that each record's body is an outline with no content. Such a
	// record has no hash or signature of its own, and cannot be replayed.
	Redacted bool `json:"redacted,omitempty"`
}

// Run is one run's records, with what they name.
type Run struct {
	Caller, ID string
	// Open says that the run had not ended.
	Open bool
	// Seal is that of its last record, and the same in a redacted bundle.
	Seal    string
	Records []Record
	// Manifests and Policies are by digest. From a Reader they are all of the bundle so
	// far, and grow with the next call of Next. A bundle that one of several callers
	// exported has no policies, since they name the others.
	Manifests map[string]Manifest
	Policies  map[string]json.RawMessage
	// Values are the run's large values, by the SHA-256 of each in hex.
	Values map[string][]byte
	// Lacks names what the records name and the bus did not have.
	Lacks []string
}

// Manifest is one version of a skill: what skills.Restore takes.
type Manifest struct {
	Manifest json.RawMessage `json:"manifest"`
	// Content is the digest of how the skill runs.
	Content string `json:"content,omitempty"`
	Queue   string `json:"queue,omitempty"`
}

type checkpoint struct {
	Version int `json:"v"`
	Header
	// Page counts from 1, and Previous is the digest of the checkpoint before.
	Page     int     `json:"page"`
	Previous string  `json:"previous,omitempty"`
	Last     bool    `json:"last,omitempty"`
	Entries  []entry `json:"entries"`
}

// entry lists the lines of one run, or with no Run, that of one removal.
type entry struct {
	Caller string   `json:"caller"`
	Run    string   `json:"run,omitempty"`
	Open   bool     `json:"open,omitempty"`
	Seal   string   `json:"seal,omitempty"`
	Lacks  []string `json:"lacks,omitempty"`
	// Attached are the digests of the manifests, policies and values, which come first.
	Attached []string `json:"attached,omitempty"`
	Records  []string `json:"records"`
}

// line is any line but a checkpoint.
type line struct {
	Record *Record `json:"record,omitempty"`
	// Digest is the name by which records know one of the fields below.
	Digest string          `json:"digest,omitempty"`
	Skill  *Manifest       `json:"skill,omitempty"`
	Policy json.RawMessage `json:"policy,omitempty"`
	Value  []byte          `json:"value,omitempty"`
}

const checkpointStart = `{"checkpoint":`

// signedLine is the only spelling of a checkpoint's line that a reader takes.
func signedLine(body []byte, key, signature string) []byte {
	return fmt.Appendf(nil, `%s%s,"key":%q,"signature":%q}`, checkpointStart, body, key, signature)
}

// toSign differs from any record's hash, so that neither signature can pass for the other.
func toSign(body []byte) []byte { return []byte("skillbus-bundle\n" + digestOf(body)) }
