package remote

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/internal/options"
)

// embeddingsProtocol is OpenAI's POST /v1/embeddings.
type embeddingsProtocol struct{ result resultType }

func openEmbeddings(d Definition, r *options.Reader, members object) (protocol, error) {
	if !slices.Equal(d.Args, []Shape{Text}) || d.Result != Vector && d.Result != Other {
		return nil, wrongSignature(d, "openai_embeddings", "(text) RETURNS vector(n), or real[]")
	}
	members["encoding_format"] = r.Choice("encoding", "float", "float", "base64")
	// Only some models take this member, so the declared length is not sent unasked.
	asked := readCount(r, "dimensions", 0, 1<<16)
	if asked != 0 {
		members["dimensions"] = asked
		if d.Dimensions != 0 && asked != d.Dimensions {
			r.Invalid("dimensions", fmt.Sprintf("%d, as the result is declared", d.Dimensions))
		}
	}
	return embeddingsProtocol{resultType{Vector, cmp.Or(d.Dimensions, asked)}}, readModel(r, members)
}

func (embeddingsProtocol) input(args json.RawMessage) (json.RawMessage, *reply) {
	texts, known := texts(args, 1)
	if known != nil {
		return nil, known
	}
	if texts[0] == "" {
		return nil, &reply{failure: "an empty text has no embedding", hint: "Leave such rows out, or pass nullif(text, '') to get NULL."}
	}
	return encode(texts[0]), nil
}

func (embeddingsProtocol) carry(inputs []json.RawMessage) (string, any) { return "input", inputs }

func (p embeddingsProtocol) replies(body []byte, inputs int) ([]reply, int64, error) {
	var answer struct {
		Data []struct {
			Index     *int
			Embedding json.RawMessage
		}
		Usage json.RawMessage
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, 0, errUnreadable
	}
	if len(answer.Data) != inputs {
		return nil, 0, fmt.Errorf("it has %d embeddings for %d inputs", len(answer.Data), inputs)
	}
	replies, seen := make([]reply, inputs), make([]bool, inputs)
	for position, item := range answer.Data {
		index := *cmp.Or(item.Index, &position)
		if index < 0 || index >= inputs || seen[index] {
			return nil, 0, fmt.Errorf("index %d is repeated or out of range", index)
		}
		var err error
		if replies[index], err = p.embedding(item.Embedding); err != nil {
			return nil, 0, err
		}
		seen[index] = true
	}
	return replies, tokens(answer.Usage), nil
}

// embedding reads either encoding, since some servers ignore the one that is asked for.
func (p embeddingsProtocol) embedding(value json.RawMessage) (reply, error) {
	if len(value) > 0 && value[0] == '[' {
		return p.result.accept(value), nil
	}
	var packed []byte
	if json.Unmarshal(value, &packed) != nil || len(packed) == 0 || len(packed)%4 != 0 {
		return reply{}, errors.New("an embedding is neither an array nor 32-bit floats in base64")
	}
	numbers := make([]float32, len(packed)/4)
	if _, err := binary.Decode(packed, binary.LittleEndian, numbers); err != nil {
		return reply{}, err
	}
	if value, err := json.Marshal(numbers); err == nil {
		return p.result.accept(value), nil
	}
	return reply{failure: "the embedding has a number that is not finite"}, nil
}
