package objects

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	// attempts is how often the client sends a request, with growing pauses.
	attempts = 4
	// longestSilence ends a connection on which nothing moves.
	longestSilence = time.Minute
	// metadataTimeout bounds the search for a role, on machines that have none.
	metadataTimeout = 2 * time.Second
)

func splitBucket(location string) (name, key string, err error) {
	name, key, _ = strings.Cut(strings.TrimPrefix(location, scheme), "/")
	if strings.ContainsAny(name, "@:") || s3utils.CheckValidBucketName(name) != nil {
		// What stands in the bucket's place may be a password.
		return "", "", sqlerr.New(sqlerr.InvalidParameterValue, "the s3:// address does not begin with a valid bucket name").
			WithHint("Write s3://bucket/prefix. The server and the keys go in the options endpoint, access_key and secret_key.")
	}
	return name, key, nil
}

func openBucket(location string, o Options) (Store, error) {
	name, prefix, err := splitBucket(location)
	if err != nil {
		return nil, err
	}
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	endpoint := o.endpoint
	if endpoint == nil {
		endpoint = parseEndpoint(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com"))
	}
	if endpoint == nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "AWS_ENDPOINT_URL is not a URL without a path")
	}
	lookup := minio.BucketLookupAuto
	if o.pathStyle {
		lookup = minio.BucketLookupPath
	} else if o.pathStyleGiven {
		lookup = minio.BucketLookupDNS
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: o.credentials(), Secure: endpoint.Scheme == "https", Region: o.region,
		BucketLookup: lookup, MaxRetries: attempts, Transport: transport(),
	})
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot use the endpoint %s: %v", endpoint, err)
	}
	return &bucket{client: client, name: name, prefix: prefix}, nil
}

// credentials are the options' keys, or else the first found among the
// variables, the shared credentials file, and a web identity, container or instance role.
func (o Options) credentials() *credentials.Credentials {
	if o.anonymous {
		return credentials.NewStatic("", "", "", credentials.SignatureAnonymous)
	}
	if o.accessKey != "" {
		return credentials.NewStaticV4(o.accessKey, o.secretKey, o.sessionToken)
	}
	chain := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	roleIsNamed := cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != ""
	if roleIsNamed {
		chain = append(chain, &credentials.IAM{Region: o.region})
	} else if !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		chain = append(chain, &credentials.IAM{
			Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), Client: &http.Client{Timeout: metadataTimeout},
		})
	}
	return credentials.NewChainCredentials(chain)
}

// transport is shared, so that stores need no closing.
var transport = sync.OnceValue(func() *http.Transport {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn}, nil
		},
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     longestSilence / 2,
		// An object stored with Content-Encoding must arrive as it is.
		DisableCompression: true,
	}
})

// impatientConn fails after longestSilence, however long the whole transfer takes.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(longestSilence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(longestSilence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
