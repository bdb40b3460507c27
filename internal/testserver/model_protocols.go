package testserver

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"unicode"
)

type object = map[string]any

type modelProtocol struct {
	inputs func(*modelRequest) []string
	answer func(request *modelRequest, inputs []string) any
	refuse func(*ModelFault) any
}

// modelRequest has the members of all three protocols.
type modelRequest struct {
	Model      string
	Input      any
	Dimensions int
	Encoding   string `json:"encoding_format"`
	Messages   []struct{ Role, Content string }
	MaxTokens  int `json:"max_tokens"`
	Calls      [][]any
}

func badRequest(format string, args ...any) *ModelFault {
	return &ModelFault{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func (m *Model) check(r *http.Request, request *modelRequest, inputs []string) *ModelFault {
	config, authorization := m.config, r.Header.Get("Authorization")
	switch {
	case config.Token != "" && authorization != "Bearer "+config.Token:
		// Real services quote the key too.
		return &ModelFault{Status: http.StatusUnauthorized, Code: "invalid_api_key", Message: "wrong API key: " + strings.TrimPrefix(authorization, "Bearer ")}
	case config.Name != "" && request.Calls == nil && request.Model != config.Name:
		return &ModelFault{Status: http.StatusNotFound, Code: "model_not_found", Message: fmt.Sprintf("there is no model %q", request.Model)}
	case len(inputs) == 0:
		return badRequest("the request has no input")
	case config.MostInputs > 0 && len(inputs) > config.MostInputs:
		return badRequest("a request may have at most %d inputs", config.MostInputs)
	}
	for _, input := range inputs {
		if input == "" && request.Input != nil {
			return badRequest("an input is empty")
		}
		if config.LongestInput > 0 && len(input) > config.LongestInput {
			return badRequest("an input has %d bytes, and the most is %d", len(input), config.LongestInput)
		}
	}
	return nil
}

func openAIError(fault *ModelFault) any {
	kind := "invalid_request_error"
	if fault.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": fault.Message, "type": kind, "param": nil, "code": fault.Code}}
}

func callError(fault *ModelFault) any { return object{"errorMessage": fault.Message} }

// Embedding returns the unit vector that a Model gives a text. It is the sum of a fixed direction for each word,
// so texts that share words are near.
func Embedding(text string, dimensions int) []float32 {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		words = []string{text}
	}
	sum := make([]float64, dimensions)
	for _, word := range words {
		hash := fnv.New64a()
		hash.Write([]byte(word))
		random := rand.New(rand.NewPCG(hash.Sum64(), 0))
		for i := range sum {
			sum[i] += random.Float64() - 0.5
		}
	}
	var length float64
	for _, x := range sum {
		length = math.Hypot(length, x)
	}
	vector := make([]float32, dimensions)
	for i, x := range sum {
		vector[i] = float32(x / length)
	}
	return vector
}

// vary adds a word to a text if answers vary.
func (m *Model) vary(text string) string {
	if n := m.variation(); n > 0 {
		return fmt.Sprintf("%s #%d", text, n)
	}
	return text
}

// tokens counts words.
func tokens(texts ...string) int { return len(strings.Fields(strings.Join(texts, " "))) }

func embeddingInputs(request *modelRequest) (inputs []string) {
	if text, single := request.Input.(string); single {
		return []string{text}
	}
	list, _ := request.Input.([]any)
	for _, item := range list {
		text, _ := item.(string)
		inputs = append(inputs, text)
	}
	return inputs
}

// embed lists the embeddings backwards, so that a client must go by their index.
func (m *Model) embed(request *modelRequest, inputs []string) any {
	data := make([]object, len(inputs))
	for i, input := range inputs {
		var embedding any = Embedding(m.vary(input), cmp.Or(request.Dimensions, m.config.Dimensions))
		if request.Encoding == "base64" {
			embedding, _ = binary.Append(nil, binary.LittleEndian, embedding) // Floats have a fixed size.
		}
		data[len(data)-1-i] = object{"object": "embedding", "index": i, "embedding": embedding}
	}
	used := tokens(inputs...)
	return object{"object": "list", "model": request.Model, "data": data, "usage": object{"prompt_tokens": used, "total_tokens": used}}
}

func chatInputs(request *modelRequest) []string {
	if len(request.Messages) == 0 {
		return nil
	}
	return []string{request.Messages[len(request.Messages)-1].Content}
}

func (m *Model) chat(request *modelRequest, inputs []string) any {
	system, prompt := "", inputs[0]
	if first := request.Messages[0]; first.Role == "system" {
		system = first.Content
	}
	answer, finish := "You said: "+prompt, "stop"
	var refusal error
	if m.config.Chat != nil {
		answer, refusal = m.config.Chat(system, prompt)
	}
	answer = m.vary(answer)
	if words := strings.Fields(answer); request.MaxTokens > 0 && len(words) > request.MaxTokens {
		answer, finish = strings.Join(words[:request.MaxTokens], " "), "length"
	}
	message := object{"role": "assistant", "content": answer, "refusal": nil}
	if refusal != nil {
		message["content"], message["refusal"] = nil, refusal.Error()
	}
	return object{"object": "chat.completion", "model": request.Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": tokens(system, prompt), "completion_tokens": tokens(answer), "total_tokens": tokens(system, prompt, answer)}}
}

func callInputs(request *modelRequest) (inputs []string) {
	for _, args := range request.Calls {
		text, _ := json.Marshal(args) // They came from JSON.
		inputs = append(inputs, string(text))
	}
	return inputs
}

func (m *Model) call(request *modelRequest, _ []string) any {
	replies, failures := make([]any, len(request.Calls)), make([]any, len(request.Calls))
	answer := object{"replies": replies}
	for i, args := range request.Calls {
		var err error
		if m.config.Function != nil {
			replies[i], err = m.config.Function(args)
		} else if len(args) > 0 {
			replies[i] = args[0]
		}
		switch reply := replies[i].(type) {
		case string:
			replies[i] = m.vary(reply)
		case float64:
			replies[i] = reply + float64(m.variation())
		}
		if err != nil {
			replies[i], failures[i], answer["errors"] = nil, err.Error(), failures
		}
	}
	return answer
}
