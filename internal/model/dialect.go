package model

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/router/decide"
)

// replyTokens bounds a reply, and thinkingTokens a long one, or one whose thoughts count too.
const replyTokens, thinkingTokens = 2048, 16384

// format is how firmly a request asks for JSON. The prompt describes the reply
// in any case, and the decider checks it.
type format int

const (
	jsonSchema format = iota
	jsonObject
	plainText
)

// dialect is how a server's requests differ from the usual ones. It is learned
// from refusals, since a gateway or a deployment's name hides what is behind it.
type dialect struct {
	format format
	// thinks leaves room for thoughts, and thinkingOff forbids them.
	thinks, thinkingOff bool
	// completionTokens sends max_completion_tokens for max_tokens. Ollama reads only the latter.
	completionTokens        bool
	noTemperature, noSystem bool

	// These answer a refusal of one prompt's schema or length, and hold for it alone.
	noSchema, noLimit bool
	// These are what one prompt wants: text and not JSON, and room for a whole document.
	prose, long bool
}

// firstDialect spares two refusals for the names that go-openai knows as reasoning models.
func firstDialect(name string) dialect {
	reasons := openai.NewReasoningValidator().Validate(openai.ChatCompletionRequest{Model: name, Temperature: 0.5}) != nil
	return dialect{thinks: reasons, completionTokens: reasons, noTemperature: reasons}
}

// lasting is the part that holds for other prompts too.
func (d dialect) lasting() dialect {
	d.noSchema, d.noLimit, d.prose, d.long = false, false, false, false
	return d
}

func (d dialect) sentFormat() format {
	if d.prose {
		return plainText
	}
	if d.noSchema {
		return max(d.format, jsonObject)
	}
	return d.format
}

// adapt gives up what a refusal complains of, and reports whether that changed anything.
func (d *dialect) adapt(status int, cause string) bool {
	// llama.cpp answers 500 to a schema or a role that it cannot take, and DeepSeek 422.
	refused := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	if !refused && status != http.StatusInternalServerError {
		return false
	}
	cause = strings.ToLower(cause)
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(cause, word) })
	}
	switch {
	case d.sentFormat() == jsonSchema && says("invalid schema", "json schema", "grammar"):
		d.noSchema = true
	case !d.noSystem && says("system role", "support 'system'", "roles must alternate"):
		d.noSystem = true
	case !refused:
		return false
	case d.sentFormat() < plainText && says("response_format", "json_schema", "json_object", "json mode"):
		d.format = d.sentFormat() + 1
	case !d.thinkingOff && says("enable_thinking", "enable thinking"):
		d.thinkingOff = true
	case !d.completionTokens && says("max_completion_tokens") && says("instead"):
		d.completionTokens, d.thinks = true, true
	case !d.noTemperature && says("temperature"):
		d.noTemperature = true
	case !d.noLimit && says("max_tokens", "max_completion_tokens", "maximum context length"):
		d.noLimit = true
	default:
		return false
	}
	return true
}

func (d dialect) request(name string, prompt decide.Prompt) openai.ChatCompletionRequest {
	req := openai.ChatCompletionRequest{Model: name, Messages: []openai.ChatCompletionMessage{
		{Role: openai.ChatMessageRoleSystem, Content: prompt.System},
		{Role: openai.ChatMessageRoleUser, Content: prompt.User},
	}}
	if d.noSystem {
		req.Messages = []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: prompt.System + "\n\n" + prompt.User}}
	}

	switch d.sentFormat() {
	case jsonSchema:
		// Not strict: a skill's schema need not keep to the subset that strict mode takes.
		req.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: prompt.Schema},
		}
	case jsonObject:
		req.ResponseFormat = &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}
	}
	return req
}

// extra holds the fields that go-openai lacks, deprecates, or leaves out when zero.
func (d dialect) extra() map[string]json.RawMessage {
	fields, limit := map[string]json.RawMessage{}, replyTokens
	if d.thinks || d.long {
		limit = thinkingTokens
	}
	switch {
	case d.noLimit:
	case d.completionTokens:
		fields["max_completion_tokens"] = jsonx.Must(limit)
	default:
		fields["max_tokens"] = jsonx.Must(limit)
	}
	if !d.noTemperature {
		fields["temperature"] = json.RawMessage("0")
	}
	if d.thinkingOff {
		fields["enable_thinking"] = json.RawMessage("false")
	}
	return fields
}
