package app

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // requests name time zones, which a container may lack

	"github.com/skillbus/skillbus/internal/document"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

// Config is the config file. docs/operations.md describes each key.
type Config struct {
	Server  string `json:"server"`
	Creds   string `json:"creds"`
	Context string `json:"context"`
	Prefix  string `json:"prefix"`
	Caller  string `json:"caller"`
	NATS    NATS   `json:"-"`
	// File is where the config was read from, or empty.
	File string `json:"-"`

	Data    string `json:"data"`
	Listen  string `json:"listen"`
	Metrics string `json:"metrics"`

	HTTP      string           `json:"http"`
	PublicURL string           `json:"public_url"`
	Tokens    map[string]Token `json:"tokens"`

	Skills      skills.Strings `json:"skills"`
	Concurrency int            `json:"concurrency"`

	QdrantURL     string  `json:"qdrant_url"`
	Encoder       string  `json:"encoder"`
	Model         Model   `json:"model"`
	MinConfidence float64 `json:"min_confidence"`
	Timezone      string  `json:"timezone"`
	Replicas      int     `json:"replicas"`
	TraceKey      string  `json:"trace_key"`
	// Retention is how long an ended run is kept. Zero means for ever.
	Retention skills.Duration `json:"retention"`

	Callers           map[string]policy.Caller    `json:"callers"`
	Namespaces        map[string]policy.Namespace `json:"namespaces"`
	Limits            policy.Limits               `json:"limits"`
	AutoApproveAbove  float64                     `json:"auto_approve_above"`
	AutoApproveSkills skills.Strings              `json:"auto_approve_skills"`
}

// Model names the chat model that decides. Its key comes only from the environment.
type Model struct {
	Name          string          `json:"name"`
	BaseURL       string          `json:"base_url"`
	Timeout       skills.Duration `json:"timeout"`
	Concurrency   int             `json:"concurrency"`
	LocalAbove    float64         `json:"local_above"`
	LocalStandsIn bool            `json:"local_stands_in"`
}

// The values of Config.Encoder that are no folder.
const (
	defaultEncoder = "default"
	noEncoder      = "none"
)

// LoadConfig reads a config file, unless path is empty, and lets the environment
// override it.
func LoadConfig(path string) (Config, error) {
	c := Config{File: path}
	if path != "" {
		if err := c.read(path); err != nil {
			return c, err
		}
	}
	for name, field := range map[string]*string{
		"NATS_URL": &c.Server, "NATS_CREDS": &c.Creds, "NATS_CONTEXT": &c.Context,
		"SKILLBUS_PREFIX": &c.Prefix, "SKILLBUS_CALLER": &c.Caller, "SKILLBUS_DATA": &c.Data,
		"SKILLBUS_METRICS": &c.Metrics, "SKILLBUS_ENCODER": &c.Encoder, "SKILLBUS_TRACE_KEY": &c.TraceKey,
		"SKILLBUS_MODEL": &c.Model.Name, "OPENAI_BASE_URL": &c.Model.BaseURL, "QDRANT_URL": &c.QdrantURL,
		"SKILLBUS_HTTP": &c.HTTP, "SKILLBUS_PUBLIC_URL": &c.PublicURL,
	} {
		*field = cmp.Or(strings.TrimSpace(os.Getenv(name)), *field)
	}
	return c, nil
}

func (c *Config) read(path string) error {
	values, faults := document.Read(path)
	switch {
	case len(faults) > 0 || len(values) == 0:
		return errors.Join(faults...)
	case len(values) > 1:
		return values[1].Errorf("", "a config file holds one document")
	}
	if err := document.Decode(values[0], c); err != nil {
		return err
	}
	if fault, ok := errors.AsType[*skills.FieldError](c.check()); ok {
		return values[0].Errorf(fault.Field, "%w", fault.Err)
	}
	paths := []*string{&c.Creds, &c.Data, &c.TraceKey}
	if strings.HasSuffix(c.Context, ".json") {
		paths = append(paths, &c.Context)
	}
	if c.EncoderFolder() != "" {
		paths = append(paths, &c.Encoder)
	}
	for i := range c.Skills {
		if c.Skills[i] != Examples {
			paths = append(paths, &c.Skills[i])
		}
	}
	for _, p := range paths {
		*p = resolve(*p, filepath.Dir(path))
	}
	return nil
}

// resolve reads a path as the author of a file in dir means it.
func resolve(path, dir string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// check returns a *skills.FieldError for the first value that cannot be meant.
func (c *Config) check() error {
	fault := func(field string, err error) error { return &skills.FieldError{Field: field, Err: err} }
	if _, err := wire.ParsePrefix(c.Prefix); err != nil {
		return fault("prefix", err)
	}
	if _, err := c.location(); err != nil {
		return fault("timezone", fmt.Errorf("%q is not a time zone; use a name such as Asia/Shanghai", c.Timezone))
	}
	switch negative := errors.New("cannot be negative"); {
	case c.Replicas < 0 || c.Replicas > 5:
		return fault("replicas", errors.New("must be between 1 and 5"))
	case c.MinConfidence < 0 || c.MinConfidence > 1:
		return fault("min_confidence", errors.New("must be between 0 and 1"))
	case c.Model.LocalAbove < 0 || c.Model.LocalAbove > 1:
		return fault("model.local_above", errors.New("must be between 0 and 1"))
	case c.Retention != 0 && c.Retention.Std() < 24*time.Hour: // whoever meant days or months would lose nearly every run
		return fault("retention", fmt.Errorf("%s is less than the shortest, which is one day; a bare number means seconds and m minutes, so write days as in 30d", c.Retention))
	case c.Concurrency < 0:
		return fault("concurrency", negative)
	case c.Model.Concurrency < 0:
		return fault("model.concurrency", negative)
	}
	return cmp.Or(c.checkGateway(), new(c.policy()).Check())
}

func (c *Config) policy() policy.Policy {
	return policy.Policy{
		Callers: c.Callers, Namespaces: c.Namespaces, Limits: c.Limits,
		AutoApproveAbove: c.AutoApproveAbove, AutoApproveSkills: c.AutoApproveSkills,
	}
}

func (c *Config) location() (*time.Location, error) {
	return time.LoadLocation(cmp.Or(c.Timezone, "Local"))
}

// EncoderFolder is empty unless Encoder names a folder.
func (c *Config) EncoderFolder() string {
	if strings.EqualFold(c.Encoder, defaultEncoder) || strings.EqualFold(c.Encoder, noEncoder) {
		return ""
	}
	return c.Encoder
}

// Folder is the data folder: the configured one, or the user's default.
func (c *Config) Folder() (string, error) {
	if c.Data != "" {
		return c.Data, nil
	}
	if base := cmp.Or(os.Getenv("XDG_DATA_HOME"), os.Getenv("LOCALAPPDATA")); base != "" {
		return filepath.Join(base, "skillbus"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default data folder, so set SKILLBUS_DATA: %w", err)
	}
	return filepath.Join(home, ".local", "share", "skillbus"), nil
}
