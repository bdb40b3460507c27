package remote

import (
	"cmp"
	"encoding/json"
)

type object = map[string]any

// protocol is the form of a service's requests and answers.
type protocol interface {
	// input returns a call's part of a request, or its reply if that is known without asking.
	input(args json.RawMessage) (json.RawMessage, *reply)
	// carry returns the member of a request that has its inputs.
	carry(inputs []json.RawMessage) (name string, value any)
	// replies reads the answer to so many inputs. An error means that it is not of the protocol.
	replies(body []byte, inputs int) (replies []reply, tokens int64, err error)
}

// reply is a call's result, or why it has none.
type reply struct {
	result        json.RawMessage
	failure, hint string
	// said is the service's own words, which may repeat a secret.
	said string
}

// tokens reads an answer's member "usage". One of another form counts as 0, and does not spoil the answer.
func tokens(usage json.RawMessage) int64 {
	var counts struct {
		Total int64 `json:"total_tokens"`
	}
	_ = json.Unmarshal(usage, &counts)
	return max(counts.Total, 0)
}

// texts reads so many text arguments. If one is NULL, so is the reply.
func texts(args json.RawMessage, count int) ([]string, *reply) {
	var values []*string
	if json.Unmarshal(args, &values) != nil || len(values) != count {
		return nil, &reply{failure: "the arguments are not the texts that were declared"}
	}
	texts := make([]string, count)
	for i, value := range values {
		if value == nil {
			return nil, &reply{result: null}
		}
		texts[i] = *value
	}
	return texts, nil
}

// encode is for values that always have a JSON form.
func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// complaint finds the message of an error in the places where services put it, or else returns the whole body.
func complaint(body []byte) (message, code string) {
	var flat struct{ Error, ErrorMessage, Message, Detail string }
	var nested struct {
		Error struct{ Message, Code string }
	}
	// Members of other types are skipped, and the rest still read.
	_, _ = json.Unmarshal(body, &flat), json.Unmarshal(body, &nested)
	return cmp.Or(nested.Error.Message, flat.Error, flat.ErrorMessage, flat.Message, flat.Detail, string(body)), nested.Error.Code
}
