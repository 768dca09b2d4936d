// Package model talks to an OpenAI-compatible server. It learns which parameters
// the server takes, and sorts its faults into those that may pass and those
// that will not.
package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	openai "github.com/sashabaranov/go-openai"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/router/decide"
)

// Options configure a Client.
type Options struct {
	// BaseURL defaults to OpenAI's. Its query goes with every call.
	BaseURL, APIKey string
	Name            string
	// Timeout bounds one HTTP call. The default is two minutes.
	Timeout time.Duration
}

// Client calls one model, and is safe for concurrent use. An error that is a
// *bus.Error will not pass; one that is a *skills.Failure says how long the
// provider asks to wait.
type Client struct {
	opts     Options
	endpoint endpoint
	http     *http.Client
	// known is the dialect that last got an answer.
	known atomic.Pointer[dialect]
}

// New makes a client. It calls nothing.
func New(opts Options) (*Client, error) {
	opts.APIKey, opts.Timeout = strings.TrimSpace(opts.APIKey), cmp.Or(opts.Timeout, 2*time.Minute)
	if strings.ContainsFunc(opts.APIKey, unicode.IsControl) {
		return nil, errors.New("the model's API key must be one line of text")
	}
	endpoint, err := parseEndpoint(opts.BaseURL)
	if err != nil {
		return nil, err
	}
	c := &Client{opts: opts, endpoint: endpoint, http: &http.Client{
		Timeout: opts.Timeout,
		// Following one would drop the prompt, or take it and the key elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirect },
	}}
	c.known.Store(new(firstDialect(opts.Name)))
	return c, nil
}

// Name is the model's.
func (c *Client) Name() string { return c.opts.Name }

// Complete implements decide.Chat. It calls again at once when the server names
// a parameter that it does not take, or the model had no room left after its
// thoughts. Each such change is made once, so the calls are few.
func (c *Client) Complete(ctx context.Context, prompt decide.Prompt) (decide.Reply, error) {
	return c.traced(ctx, *c.known.Load(), prompt)
}

// Write is Complete for a skill's work, which may be as long as a document. A
// prompt with no Schema asks for plain text.
func (c *Client) Write(ctx context.Context, prompt decide.Prompt) (decide.Reply, error) {
	d := *c.known.Load()
	d.long, d.prose = true, len(prompt.Schema) == 0
	return c.traced(ctx, d, prompt)
}

func (c *Client) complete(ctx context.Context, d dialect, prompt decide.Prompt) (decide.Reply, error) {
	var tokens bus.Tokens
	for {
		resp, err := c.call(ctx, d, prompt)
		if ctx.Err() != nil {
			return decide.Reply{Tokens: tokens}, ctx.Err()
		}
		if err != nil {
			if status, cause := c.explain(err); d.adapt(status, cause) {
				continue
			}
			return decide.Reply{Tokens: tokens}, c.sort(err, resp.Header())
		}
		tokens = tokens.Plus(bus.Tokens{Prompt: resp.Usage.PromptTokens, Completion: resp.Usage.CompletionTokens})
		reply, err := c.read(resp, prompt)
		if err == nil && stillThinking(reply) && !d.thinks && !d.long {
			d.thinks = true
			continue
		}
		c.known.Store(new(d.lasting()))
		reply.Tokens = tokens
		return reply, err
	}
}

func (c *Client) call(ctx context.Context, d dialect, prompt decide.Prompt) (openai.ChatCompletionResponse, error) {
	config := openai.DefaultConfig(c.opts.APIKey)
	config.BaseURL = c.endpoint.base
	if c.endpoint.deployment {
		config.APIType = openai.APITypeCloudflareAzure // the api-key header, and the path as given
	}
	config.HTTPClient = transport{c.http, c.endpoint.query, d.extra()}
	return openai.NewClientWithConfig(config).CreateChatCompletion(ctx, d.request(c.opts.Name, prompt))
}
