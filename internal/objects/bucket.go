package objects

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// bucket is a store on S3.
type bucket struct {
	client *minio.Client
	name   string
	// prefix is empty or ends in a slash.
	prefix string
}

// failure is an error for users that is also one of package fs, if kind is set.
type failure struct {
	told *sqlerr.Error
	kind error
}

func (f failure) Error() string        { return f.told.Error() }
func (f failure) Unwrap() error        { return f.told }
func (f failure) Is(target error) bool { return target == f.kind }

const credentialsHint = "Check access_key and secret_key, or the server's AWS credentials, and the bucket's policy."

// refusals has what the store's error codes mean.
var refusals = map[string]struct {
	code sqlerr.Code
	kind error
	hint string
}{
	"NoSuchKey":             {code: sqlerr.UndefinedFile, kind: fs.ErrNotExist},
	"PreconditionFailed":    {code: sqlerr.IOError, kind: fs.ErrExist},
	"NoSuchBucket":          {code: sqlerr.UndefinedFile, hint: "Create the bucket, or check its name and the option endpoint."},
	"AccessDenied":          {code: sqlerr.InsufficientPrivilege, kind: fs.ErrPermission, hint: credentialsHint},
	"InvalidAccessKeyId":    {code: sqlerr.InsufficientPrivilege, hint: credentialsHint},
	"SignatureDoesNotMatch": {code: sqlerr.InsufficientPrivilege, hint: credentialsHint},
	"":                      {code: sqlerr.IOError, hint: "Check that the store is running, and the option endpoint, which means HTTPS unless it begins with http://."},
}

func (b *bucket) explain(ctx context.Context, verb, name string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	refusal, known := refusals[minio.ToErrorResponse(err).Code]
	if !known {
		refusal.code = sqlerr.IOError
	}
	told := sqlerr.New(refusal.code, "cannot %s %s%s/%s%s: %s", verb, scheme, b.name, b.prefix, name, strings.TrimSuffix(err.Error(), "."))
	return failure{told.WithHint("%s", refusal.hint), refusal.kind}
}

func (b *bucket) info(object minio.ObjectInfo) Info {
	return Info{Name: strings.TrimPrefix(object.Key, b.prefix), Size: object.Size, Modified: object.LastModified, Tag: object.ETag}
}

func (b *bucket) List(ctx context.Context, prefix, after string) ([]Info, error) {
	request := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true, FetchOwner: new(bool)}
	if after > prefix {
		request.StartAfter = b.prefix + after
	}
	var found []Info
	for object := range b.client.ListObjectsIter(ctx, b.name, request) {
		if object.Err != nil {
			return nil, b.explain(ctx, "list", prefix, object.Err)
		}
		// A key that ends in a slash is a console's picture of a directory.
		if info := b.info(object); info.Name > after && !strings.HasSuffix(info.Name, "/") {
			found = append(found, info)
		}
	}
	// The client ends a cancelled listing as if it were whole.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return found, nil
}

func (b *bucket) Stat(ctx context.Context, name string) (Info, error) {
	object, err := b.client.StatObject(ctx, b.name, b.prefix+name, minio.StatObjectOptions{})
	return b.info(object), b.explain(ctx, "read", name, err)
}

type fetchedObject struct {
	Spool
	info Info
}

func (o *fetchedObject) Info() Info { return o.info }

// Open starts again if a download breaks off, which the client does not.
func (b *bucket) Open(ctx context.Context, name string) (Object, error) {
	for attempt := 1; ; attempt++ {
		body, object, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
		if err != nil {
			return nil, b.explain(ctx, "read", name, err)
		}
		fetched := &fetchedObject{info: b.info(object)}
		fetched.info.Size, err = io.Copy(fetched, body)
		body.Close()
		if err == nil {
			return fetched, nil
		}
		fetched.Close()
		if attempt == attempts || ctx.Err() != nil {
			return nil, b.explain(ctx, "read", name, err)
		}
	}
}

func (b *bucket) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return b.put(ctx, name, io.NewSectionReader(content, 0, size), minio.PutObjectOptions{})
}

func (b *bucket) PutIfAbsent(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	// In one request, the condition and the contents cannot come apart.
	request := minio.PutObjectOptions{DisableMultipart: true}
	request.SetMatchETagExcept("*")
	return b.put(ctx, name, io.NewSectionReader(content, 0, size), request)
}

func (b *bucket) put(ctx context.Context, name string, content *io.SectionReader, request minio.PutObjectOptions) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, content.Size(), request)
	return b.explain(ctx, "write", name, err)
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	return b.explain(ctx, "delete", name, b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{}))
}
