package webhook

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/payload"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// handler takes the requests of one run.
type handler struct {
	config
	onError sources.ErrorPolicy
	// posts has no buffer, so one that has been taken from it is answered.
	posts chan *post
	ended chan struct{}
	// buffered counts the bytes of the requests that are not answered yet.
	buffered atomic.Int64
}

// post is a request on its way to a commit.
type post struct {
	*payload.Contents
	receivedAt time.Time
	// metadata has a value for each of Include.
	metadata []types.Value
	// key is zero for none.
	key, body digest
	answer    *answer
	answered  chan struct{}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := h.admit(r)
	if a == nil {
		a = h.take(r, &meter{from: http.MaxBytesReader(w, r.Body, h.bodyLimit), handler: h})
	}
	a.send(w)
}

func (h *handler) take(r *http.Request, from *meter) *answer {
	defer from.release()
	body, refused := h.read(r, from)
	if refused != nil {
		return refused
	}
	p := &post{receivedAt: time.Now(), answered: make(chan struct{})}
	key, refused := h.verify(r.Header, body, p.receivedAt)
	if refused != nil {
		return refused
	}
	if key != "" && h.mostKeys > 0 {
		p.key, p.body = digestOf([]byte(key)), digestOf(body)
	}
	var err error
	if p.Contents, err = h.decoder.Decode(body); err == nil {
		p.metadata, err = h.metadata(r.Header, p.receivedAt)
	}
	if err != nil {
		return refusal(http.StatusBadRequest, sqlerr.From(err))
	}
	if len(p.Rejects) > 0 && h.onError == sources.Hold {
		return refusal(http.StatusUnprocessableEntity, payload.Refusal(p.Rejects[0]))
	}
	if h.Format == format.CSV && p.Rows.Len() == 0 && len(p.Rejects) == 1 && utf8.Valid(body) {
		// A header that does not fit ends the decoding, and unlike a file the body cannot be read again.
		p.Rejects[0].Record = format.Printable(fromLine(string(body), p.Rejects[0].Line))
	}
	select {
	case h.posts <- p:
		<-p.answered
		return p.answer
	case <-h.ended:
		return unavailable
	}
}

// fromLine returns a text from one of its lines on, counting from 1, without its last line end.
func fromLine(text string, line int64) string {
	parts := strings.SplitN(text, "\n", int(max(line, 1)))
	return strings.TrimRight(parts[len(parts)-1], "\r\n")
}

func (h *handler) read(r *http.Request, from *meter) (body []byte, _ *answer) {
	var err error
	switch encoding := r.Header.Get("Content-Encoding"); {
	case encoding != "" && encoding != "identity":
		return nil, refusal(http.StatusUnsupportedMediaType, sqlerr.Unsupported("a compressed body"))
	case r.ContentLength > h.bodyLimit:
		err = &http.MaxBytesError{}
	case !from.claim(requestBytes):
		err = errOverloaded
	default:
		body, err = io.ReadAll(from)
	}
	switch {
	case errors.Is(err, errOverloaded):
		return nil, overloaded
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, refusal(http.StatusRequestEntityTooLarge, sqlerr.New(sqlerr.ProgramLimitExceeded, "the body is longer than the limit of %d bytes", h.bodyLimit).
			WithHint("Send fewer records at once, or raise the source's body_limit."))
	case err != nil:
		return nil, refusal(http.StatusBadRequest, sqlerr.New(sqlerr.ProtocolViolation, "the body did not arrive whole"))
	}
	return body, nil
}

func (h *handler) metadata(headers http.Header, receivedAt time.Time) (values []types.Value, err error) {
	for _, include := range h.Include {
		value := types.Value{Word: receivedAt.UnixMicro() + types.UnixEpochMicros}
		if include.Metadata == "headers" {
			shown := map[string]string{}
			for name, texts := range headers {
				if !h.isCredential(name) {
					shown[strings.ToLower(name)] = format.Printable(strings.Join(texts, ", "))
				}
			}
			encoded, _ := json.Marshal(shown) // Strings always can be.
			if value, err = types.ParseValue(include.Column.Type, string(encoded), nil); err != nil {
				return nil, err
			}
		}
		values = append(values, value)
	}
	return values, nil
}

var errOverloaded = errors.New("the buffer is full")

// meter counts a body against the handler's buffer as it arrives, so a sender holds no more than it has sent.
type meter struct {
	from    io.Reader
	handler *handler
	claimed int64
}

// claim gives back all of the request's bytes if these do not fit, so that the others can finish.
func (m *meter) claim(n int64) bool {
	m.claimed += n
	fits := m.handler.buffered.Add(n) <= m.handler.bufferLimit
	if !fits {
		m.release()
	}
	return fits
}

func (m *meter) release() {
	m.handler.buffered.Add(-m.claimed)
	m.claimed = 0
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if n > 0 && !m.claim(int64(n)) {
		return 0, errOverloaded
	}
	return n, err
}
