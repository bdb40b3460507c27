package remote

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// chatProtocol is OpenAI's POST /v1/chat/completions, which takes one call a request.
type chatProtocol struct {
	result         resultType
	args           int
	system         string
	allowTruncated bool
}

func openChat(d Definition, r *options.Reader, members object) (protocol, error) {
	if !slices.Equal(d.Args, []Shape{Text}) && !slices.Equal(d.Args, []Shape{Text, Text}) || d.Result == Vector {
		return nil, wrongSignature(d, "openai_chat", "(prompt text) or (system text, prompt text), returning text or jsonb")
	}
	if len(d.Args) == 2 && r.Has("system") {
		return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "function %s has both option system and an argument for it", d.Name).
			WithHint("Drop the option, or the first argument.")
	}
	if r.Has("temperature") {
		temperature, err := strconv.ParseFloat(strings.TrimSpace(r.Values["temperature"]), 64)
		if valid := err == nil && temperature >= 0 && temperature <= 2; !valid {
			r.Invalid("temperature", "a number from 0 to 2")
		}
		members["temperature"] = temperature
	}
	if most := readCount(r, "max_tokens", 0, math.MaxInt32); most != 0 {
		members["max_tokens"] = most
	}
	return chatProtocol{resultType{shape: d.Result}, len(d.Args), r.Values["system"], r.Bool("allow_truncated", false)}, readModel(r, members)
}

func (p chatProtocol) input(args json.RawMessage) (json.RawMessage, *reply) {
	texts, known := texts(args, p.args)
	if known != nil {
		return nil, known
	}
	system := p.system
	if p.args == 2 {
		system = texts[0]
	}
	var messages []object
	if system != "" {
		messages = append(messages, object{"role": "system", "content": system})
	}
	return encode(append(messages, object{"role": "user", "content": texts[p.args-1]})), nil
}

func (chatProtocol) carry(inputs []json.RawMessage) (string, any) { return "messages", inputs[0] }

type choice struct {
	Message *struct {
		Content *string
		Refusal string
	}
	FinishReason string `json:"finish_reason"`
}

func (p chatProtocol) replies(body []byte, _ int) ([]reply, int64, error) {
	var answer struct {
		Choices []choice
		Usage   json.RawMessage
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, 0, errUnreadable
	}
	if len(answer.Choices) == 0 || answer.Choices[0].Message == nil {
		return nil, 0, errors.New("it has no choice with a message")
	}
	if reason := answer.Choices[0].FinishReason; reason == "error" || reason == "abort" {
		return nil, 0, errors.New("the service gave up in the middle of it")
	}
	return []reply{p.reply(answer.Choices[0])}, tokens(answer.Usage), nil
}

func (p chatProtocol) reply(c choice) reply {
	switch {
	case c.Message.Refusal != "":
		return reply{failure: "the model refused", said: c.Message.Refusal}
	case c.FinishReason == "content_filter":
		return reply{failure: "the service's content filter withheld the answer"}
	case c.FinishReason == "length" && !p.allowTruncated:
		return reply{failure: "the answer was cut short", hint: "Create the function with a higher max_tokens, or with allow_truncated = true."}
	case c.Message.Content == nil:
		return reply{failure: "the answer has no text"}
	case p.result.shape == Text:
		return reply{result: encode(*c.Message.Content)}
	}
	value := json.RawMessage(unfenced(*c.Message.Content))
	if !json.Valid(value) {
		return reply{failure: "the answer is not JSON", said: *c.Message.Content,
			hint: `Ask for JSON in the prompt, and with extra = '{"response_format": {"type": "json_object"}}'.`}
	}
	return p.result.accept(value)
}

// unfenced takes off the Markdown fence that models like to put around JSON.
func unfenced(text string) string {
	text = strings.TrimSpace(text)
	inner, opened := strings.CutPrefix(text, "```")
	if inner, closed := strings.CutSuffix(inner, "```"); opened && closed {
		return strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(inner, "json"), "JSON"))
	}
	return text
}
