package remote

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/freshet-db/freshet/internal/options"
)

// batchProtocol is that of BigQuery's remote functions, with "errors" added to fail single calls.
type batchProtocol struct{ result resultType }

func openBatch(d Definition, _ *options.Reader, _ object) (protocol, error) {
	return batchProtocol{resultType{d.Result, d.Dimensions}}, nil
}

func (batchProtocol) input(args json.RawMessage) (json.RawMessage, *reply) {
	if !json.Valid(args) || bytes.TrimSpace(args)[0] != '[' {
		return nil, &reply{failure: "the arguments are not a JSON array"}
	}
	return args, nil
}

func (batchProtocol) carry(inputs []json.RawMessage) (string, any) { return "calls", inputs }

func (p batchProtocol) replies(body []byte, inputs int) ([]reply, int64, error) {
	var answer struct {
		Replies, Errors []json.RawMessage
		Usage           json.RawMessage
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, 0, errUnreadable
	}
	if len(answer.Replies) != inputs {
		return nil, 0, fmt.Errorf("it has %d replies for %d calls", len(answer.Replies), inputs)
	}
	if len(answer.Errors) != 0 && len(answer.Errors) != inputs {
		return nil, 0, fmt.Errorf("it has %d errors for %d calls", len(answer.Errors), inputs)
	}
	replies := make([]reply, inputs)
	for i, value := range answer.Replies {
		if len(answer.Errors) == 0 || bytes.Equal(answer.Errors[i], null) {
			replies[i] = p.result.accept(value)
			continue
		}
		replies[i].failure = "the service reported an error"
		if json.Unmarshal(answer.Errors[i], &replies[i].said) != nil {
			replies[i].said, _ = complaint(answer.Errors[i])
		}
	}
	return replies, tokens(answer.Usage), nil
}
