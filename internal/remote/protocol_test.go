package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

func TestRequestsHaveThePublishedForm(t *testing.T) {
	t.Parallel()
	requests := make(chan string, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprint(r.Method, " ", r.Header["Content-Type"], r.Header["Authorization"], r.Header["X-Team"], " ", string(body))
		w.WriteHeader(http.StatusBadRequest)
	})
	for want, d := range map[string]Definition{
		`{"calls":[["a"]],"userDefinedContext":{"k":"v"}}`:                      define(url, Text, with{"extra": `{"userDefinedContext": {"k": "v"}}`}),
		`{"encoding_format":"float","input":["a"],"model":"m"}`:                 embedder(url, 3, nil),
		`{"dimensions":3,"encoding_format":"base64","input":["a"],"model":"m"}`: embedder(url, 3, with{"dimensions": "3", "encoding": "base64"}),
		`{"messages":[{"content":"a","role":"user"}],"model":"m"}`:              chatter(url, Text, nil),
		`{"max_tokens":5,"messages":[{"content":"s","role":"system"},{"content":"a","role":"user"}],"model":"m","seed":9007199254740993,"temperature":0}`: chatter(
			url, Text, with{"system": "s", "temperature": "0", "max_tokens": "5", "extra": `{"seed": 9007199254740993}`}),
	} {
		d.Options["token"], d.Options["headers"] = "key", "X-Team: blue"
		start(t, d).submit("a")
		equal(t, <-requests, "POST [application/json] [Bearer key] [blue] "+want)
	}
}

func TestEmbeddingsGoToTheirInputs(t *testing.T) {
	t.Parallel()
	for _, encoding := range []string{"float", "base64"} {
		model := testserver.NewModel(t, testserver.ModelConfig{Token: "key", Name: "m"})
		c := start(t, embedder(model.EmbeddingsURL, 5, with{"token": "key", "encoding": encoding, "dimensions": "5"}))
		texts := []string{"late refund", "naïve <b>", "one two three"}
		c.Submit(callOf(texts[0]), callOf(""), callOf(texts[1]), Call{Key: "null", Args: []byte("[null]")}, callOf(texts[2]))
		for _, text := range texts {
			c.expect(text, string(encode(testserver.Embedding(text, 5))))
		}
		c.expectFailure("", "empty text")
		c.expect("null", "null")
		equal(t, fmt.Sprint(model.Requests()), fmt.Sprint([][]string{texts}))
		equal(t, c.awaitIdle(), Status{Requests: 1, Calls: 5, Tokens: 7})
	}
}

func TestTheTestModelPutsSimilarTextsNear(t *testing.T) {
	similarity := func(a, b string) (sum float32) {
		other := testserver.Embedding(b, 384)
		for i, x := range testserver.Embedding(a, 384) {
			sum += x * other[i]
		}
		return sum
	}
	if near, far := similarity("Late refund policy", "a late refund"), similarity("Late refund policy", "office dogs"); near < 0.5 || far > 0.2 {
		t.Errorf("similar texts score %v, and others %v", near, far)
	}
}

func TestTheTestModelCanAnswerDifferentlyEachTime(t *testing.T) {
	t.Parallel()
	model := testserver.NewModel(t, testserver.ModelConfig{Varying: true})
	for _, d := range []Definition{define(model.FunctionURL, Text), embedder(model.EmbeddingsURL, 16, nil), chatter(model.ChatURL, Text, nil)} {
		c := start(t, d)
		c.Submit(callOf("a"), Call{Key: "b", Args: callOf("a").Args})
		if a, b := c.outcome("a").Result, c.outcome("b").Result; string(a) == string(b) {
			t.Errorf("%s answered %s twice", d.URL, a)
		}
	}
}

func TestChatAnswersRefusalsAndTruncation(t *testing.T) {
	t.Parallel()
	model := testserver.NewModel(t, testserver.ModelConfig{Chat: func(system, prompt string) (string, error) {
		if prompt == "forbidden" {
			return "", errors.New("not that")
		}
		return system + prompt, nil
	}})
	c := start(t, chatter(model.ChatURL, Text, with{"max_tokens": "2"}))
	c.submit("hello", "forbidden", "one two three")
	c.expectEchoes("hello")
	c.expectFailure("forbidden", "the model refused: not that")
	c.expectFailure("one two three", "cut short")
	equal(t, len(model.Requests()), 3)

	d := chatter(model.ChatURL, Text, with{"max_tokens": "2", "allow_truncated": "true"})
	d.Args = []Shape{Text, Text}
	c = start(t, d)
	c.Submit(Call{Key: "k", Args: []byte(`["one ", "two three"]`)})
	c.expect("k", `"one two"`)

	c = start(t, chatter(model.ChatURL, Other, nil))
	const fenced = "```json\n{\"a\": 1}\n```\n"
	c.submit(" [1] ", fenced, "Sure!", "")
	c.expect(" [1] ", "[1]")
	c.expect(fenced, `{"a": 1}`)
	c.expectFailure("Sure!", "not JSON: Sure!")
	c.expectFailure("", "not JSON")
}

func TestOneCallOfABatchCanFail(t *testing.T) {
	t.Parallel()
	model := testserver.NewModel(t, testserver.ModelConfig{Function: func(args []any) (any, error) {
		if args[0] == "bad" {
			return nil, errors.New("no good")
		}
		return map[any]any{"seven": 7, "yes": true}[args[0]], nil
	}})
	c := start(t, define(model.FunctionURL, Number))
	c.Submit(callOf("seven"), callOf("bad"), callOf("nothing"), callOf("yes"), Call{Key: "broken", Args: []byte("[")})
	c.expect("seven", "7")
	c.expect("nothing", "null")
	c.expectFailure("bad", "no good")
	c.expectFailure("yes", "not a number: true")
	c.expectFailure("broken", "not a JSON array")
	equal(t, len(model.Requests()), 1)
}

func TestAnAnswerOfAnotherTypeFailsItsCall(t *testing.T) {
	t.Parallel()
	embedding := func(value string) Definition {
		return embedder(canned(t, `{"data": [{"embedding": `+value+`}]}`), 2, nil)
	}
	for _, test := range []struct {
		want string
		d    Definition
	}{
		{"expected 2 dimensions, not 3", embedding("[1, 2, 3]")},
		{"expected 2 dimensions, not 1", embedding(`"AACAPw=="`)},
		{"not finite", embedding(`"AADAfw=="`)},
		{"not an array of numbers", embedding("[1, null]")},
		{"not an array of numbers", embedding("[1, 1e99]")},
		{"not an array of numbers", embedding("[[1, 2]]")},
		{"not a string", define(canned(t, `{"replies": [ 1 ], "usage": "none"}`), Text)},
		{"not true or false", define(canned(t, `{"replies": ["yes"]}`), Boolean)},
		{"an error: why", define(canned(t, `{"replies": [null], "errors": [{"message": "why"}]}`), Text)},
		{"content filter", chatter(canned(t, `{"choices": [{"message": {"content": "So"}, "finish_reason": "content_filter"}]}`), Text, nil)},
		{"no text", chatter(canned(t, `{"choices": [{"message": {"content": null}, "finish_reason": "tool_calls"}]}`), Text, nil)},
	} {
		c := start(t, test.d)
		c.submit("a")
		c.expectFailure("a", test.want)
	}
}

func TestAnAnswerThatIsNotOfTheProtocolIsNoOutcome(t *testing.T) {
	t.Parallel()
	for want, d := range map[string]Definition{
		"<html>":                 define(canned(t, "<html>"), Text),
		"3 replies for":          define(canned(t, `{"replies": ["a", "b", "c"]}`), Text),
		"3 errors for":           define(canned(t, `{"replies": ["a", "b"], "errors": [1, 2, 3]}`), Text),
		"longer than body_limit": define(canned(t, `{"replies": ["a", "b"]}`), Text, with{"body_limit": "10"}),
		"index 1 is repeated":    embedder(canned(t, `{"data": [{"index": 1, "embedding": [1]}, {"index": 1, "embedding": [2]}]}`), 1, nil),
		"neither an array":       embedder(canned(t, `{"data": [{"embedding": null}, {}]}`), 1, nil),
		"inputs): loading":       embedder(canned(t, `{"error": "loading"}`), 1, nil),
		"no choice":              chatter(canned(t, `{"choices": [{"text": "a"}]}`), Text, nil),
		"gave up":                chatter(canned(t, `{"choices": [{"message": {"content": "So"}, "finish_reason": "abort"}]}`), Text, nil),
	} {
		s, err := newService(d)
		if err != nil {
			t.Fatal(err)
		}
		a := s.ask(t.Context(), []json.RawMessage{[]byte("[]"), []byte("[]")})
		if problem := s.explain(a.problem); a.fault != unclearFault || a.replies != nil || !strings.Contains(problem, want) {
			t.Errorf("got fault %d and %q, want %q", a.fault, problem, want)
		}
	}
}
