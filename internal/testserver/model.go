package testserver

import (
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
)

// ModelConfig says what a Model serves. The zero value takes any token, any model and any input that is not empty.
type ModelConfig struct {
	// Token is the bearer token that requests need, and Name the only model there is.
	Token, Name string
	// Dimensions is the length of an embedding, unless a request names another. It is 16 if not given.
	Dimensions int
	// MostInputs bounds the inputs of a request, and LongestInput the bytes of each.
	MostInputs, LongestInput int
	// Function answers a call of the JSON protocol, whose numbers are float64. An error fails that call alone.
	// Without it, a call's answer is its first argument.
	Function func(args []any) (any, error)
	// Chat answers a prompt. Without it, the answer is "You said: " and the prompt. An error is a refusal.
	Chat func(system, prompt string) (string, error)
	// Varying makes every embedding, chat answer, and string or float64 of Function differ from all before it.
	Varying bool
}

// Model stands in for a model server. It speaks OpenAI's embeddings and chat protocols, and the JSON batch protocol.
// An input is a text to embed, the last message of a chat, or the JSON array of a call's arguments.
type Model struct {
	// The addresses of the three protocols, on 127.0.0.1.
	EmbeddingsURL, ChatURL, FunctionURL string

	tb      testing.TB
	config  ModelConfig
	address string

	mutex    sync.Mutex
	server   *http.Server
	released chan struct{} // not nil while requests are held
	held     int
	fault    func(inputs []string) *ModelFault
	requests [][]string
	answers  int
}

// ModelFault is a response that is not an answer.
type ModelFault struct {
	Status                    int
	Code, Message, RetryAfter string
}

// NewModel serves until the test ends.
func NewModel(tb testing.TB, config ModelConfig) *Model {
	tb.Helper()
	config.Dimensions = cmp.Or(config.Dimensions, 16)
	m := &Model{tb: tb, config: config, address: "127.0.0.1:0"}
	m.Up()
	base := "http://" + m.address
	m.EmbeddingsURL, m.ChatURL, m.FunctionURL = base+"/v1/embeddings", base+"/v1/chat/completions", base+"/function"
	tb.Cleanup(m.Down)
	return m
}

// Up listens again after Down, on the same port.
func (m *Model) Up() {
	m.tb.Helper()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.server != nil {
		return
	}
	listener, err := net.Listen("tcp", m.address)
	require(m.tb, err)
	routes := http.NewServeMux()
	routes.Handle("POST /v1/embeddings", m.handler(modelProtocol{embeddingInputs, m.embed, openAIError}))
	routes.Handle("POST /v1/chat/completions", m.handler(modelProtocol{chatInputs, m.chat, openAIError}))
	routes.Handle("POST /function", m.handler(modelProtocol{callInputs, m.call, callError}))
	server := &http.Server{Handler: routes}
	m.address, m.server = listener.Addr().String(), server
	go func() { _ = server.Serve(listener) }() // Down ends it.
}

// Down closes the port and every connection.
func (m *Model) Down() {
	m.mutex.Lock()
	server := m.server
	m.server = nil
	m.mutex.Unlock()
	if server != nil {
		server.Close()
	}
}

// Hold records the requests that arrive, and answers none until release is called.
func (m *Model) Hold() (release func()) {
	released := make(chan struct{})
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.released = released
	return sync.OnceFunc(func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if m.released == released {
			m.released = nil
		}
		close(released)
	})
}

// Held returns how many requests are waiting to be released.
func (m *Model) Held() int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.held
}

// Fail answers each request with the fault chosen for it, unless that is nil, until heal is called.
func (m *Model) Fail(choose func(inputs []string) *ModelFault) (heal func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.fault = choose
	return func() { m.Fail(nil) }
}

// Throttle answers 429 with a Retry-After, such as "1", until heal is called.
func (m *Model) Throttle(retryAfter string) (heal func()) {
	return m.Fail(func([]string) *ModelFault {
		return &ModelFault{Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded", Message: "too many requests", RetryAfter: retryAfter}
	})
}

// Requests returns the inputs of each request that has arrived, whether or not it was answered.
func (m *Model) Requests() [][]string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.requests)
}

// Inputs returns the inputs of all Requests, in order.
func (m *Model) Inputs() []string { return slices.Concat(m.Requests()...) }

func (m *Model) handler(protocol modelProtocol) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request modelRequest
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		inputs := protocol.inputs(&request)
		choose := m.admit(r, inputs)
		if r.Context().Err() != nil {
			return
		}
		var fault *ModelFault
		if choose != nil {
			fault = choose(inputs)
		}
		if err != nil {
			fault = badRequest("the body is not valid: %v", err)
		}
		var answer any
		w.Header().Set("Content-Type", "application/json")
		if fault = cmp.Or(fault, m.check(r, &request, inputs)); fault == nil {
			answer = protocol.answer(&request, inputs)
		} else {
			if fault.RetryAfter != "" {
				w.Header().Set("Retry-After", fault.RetryAfter)
			}
			w.WriteHeader(fault.Status)
			answer = protocol.refuse(fault)
		}
		_ = json.NewEncoder(w).Encode(answer) // The client may have left.
	}
}

// admit records a request, waits while it is held, and returns what Fail was last given.
func (m *Model) admit(r *http.Request, inputs []string) func([]string) *ModelFault {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.requests = append(m.requests, inputs)
	if released := m.released; released != nil {
		m.held++
		m.mutex.Unlock()
		select {
		case <-released:
		case <-r.Context().Done():
		}
		m.mutex.Lock()
		m.held--
	}
	return m.fault
}

// variation returns a number that no other answer has, or 0 unless answers vary.
func (m *Model) variation() int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.config.Varying {
		m.answers++
	}
	return m.answers
}
