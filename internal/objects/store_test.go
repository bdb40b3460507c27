package objects_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/testserver"
)

func open(t *testing.T, location string, values map[string]string) objects.Store {
	t.Helper()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	r := options.Reader{Values: values}
	store, err := objects.Open(location, objects.ReadOptions(&r))
	if err = errors.Join(r.Err, err); err != nil {
		t.Fatal(err)
	}
	return store
}

func names(t *testing.T, store objects.Store, prefix, after string) string {
	t.Helper()
	listed, err := store.List(t.Context(), prefix, after)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, info := range listed {
		all = append(all, info.Name)
	}
	return strings.Join(all, " ")
}

func checkContract(t *testing.T, store objects.Store) {
	ctx, large := t.Context(), strings.Repeat("0123456789", 2<<20)
	for name, content := range map[string]string{"a/2": "two", "a/1": "", "a.b": large, "a/x y+%/3": "three"} {
		if err := store.PutIfAbsent(ctx, name, strings.NewReader(content), int64(len(content))); err != nil {
			t.Fatal(err)
		}
		if got, err := objects.Read(ctx, store, name); string(got) != content || err != nil {
			t.Errorf("%s has %d bytes, %v", name, len(got), err)
		}
	}
	if err := store.PutIfAbsent(ctx, "a/2", strings.NewReader("new"), 3); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second put gave %v", err)
	}
	if err := errors.Join(store.Put(ctx, "a/1", strings.NewReader("one"), 3), store.Delete(ctx, "a.b"), store.Delete(ctx, "a.b")); err != nil {
		t.Fatal(err)
	}
	if info, err := store.Stat(ctx, "a/1"); info.Name != "a/1" || info.Size != 3 || err != nil {
		t.Errorf("got %v, %v", info, err)
	}
	_, statErr := store.Stat(ctx, "a")
	if _, err := store.Open(ctx, "a.b"); !errors.Is(err, fs.ErrNotExist) || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("missing objects gave %v and %v", err, statErr)
	}
	for _, c := range [][3]string{{"", "", "a/1 a/2 a/x y+%/3"}, {"a/", "a/1", "a/2 a/x y+%/3"}, {"a/x", "", "a/x y+%/3"}, {"b/", "", ""}} {
		if got := names(t, store, c[0], c[1]); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := store.List(cancelled, "", ""); err == nil {
		t.Error("a cancelled listing passed for a whole one")
	}
}

func TestDirectory(t *testing.T) { checkContract(t, open(t, t.TempDir()+"/new/dir", nil)) }

func TestBucket(t *testing.T) {
	server := testserver.MinIO(t)
	server.Put("topmost", "beside the prefix")
	checkContract(t, open(t, server.URL("top"), server.Options()))

	if _, err := open(t, "s3://absent/top", server.Options()).List(t.Context(), "", ""); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing bucket gave %v", err)
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", server.Endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", server.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", server.SecretKey)
	if got := names(t, open(t, server.URL(""), nil), "topm", ""); got != "topmost" {
		t.Errorf("with variables: got %s", got)
	}
}

func TestListingsArePagedAndRequestsRetried(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		failing := requests.Add(1)%2 == 1
		switch {
		case r.URL.Path == "/lake/a":
			w.Header().Set("Last-Modified", "Wed, 01 Jan 2025 00:00:00 GMT")
			w.Header().Set("Content-Length", "5")
			fmt.Fprint(w, map[bool]string{true: "wh", false: "whole"}[failing])
		case failing:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Query().Has("continuation-token"):
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>b</Key></Contents></ListBucketResult>")
		default:
			fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken><Contents><Key>a</Key></Contents></ListBucketResult>")
		}
	}))
	defer server.Close()
	store := open(t, "s3://lake", map[string]string{"endpoint": server.URL, "region": "r", "access_key": "k", "secret_key": "s"})
	if got := names(t, store, "", ""); got != "a b" {
		t.Errorf("got %s", got)
	}
	if got, err := objects.Read(t.Context(), store, "a"); string(got) != "whole" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
