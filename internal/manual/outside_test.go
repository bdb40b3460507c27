package manual

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// outside has the servers, all on loopback, that stand in for those which a page names.
type outside struct {
	t           *testing.T
	dir         string
	environment []string
	rewrites    []func(sql string) string

	kafka    *testserver.Kafka
	postgres Database
	mysql    *testserver.MySQLServer
	store    *testserver.MinIOServer
}

// standIns has each form of address, with what starts a server for it and returns the address's replacement.
var standIns = []struct {
	address *regexp.Regexp
	start   func(*outside) string
}{
	{regexp.MustCompile(`(?i)KAFKA\s+'[^']*'`), (*outside).startKafka},
	{regexp.MustCompile(`(postgres://\w+@)[\w.:]+`), (*outside).startPostgres},
	{regexp.MustCompile(`(mysql://\w+@)[\w.:]+`), (*outside).startMySQL},
	{regexp.MustCompile(`s3://`), (*outside).startStore},
	{regexp.MustCompile(`endpoint = 'http://[^']*', access_key = '\w+'`), (*outside).storeOptions},
	{regexp.MustCompile(`https://api\.openai\.com/v1/embeddings`), (*outside).startModel},
	{regexp.MustCompile(`https://\w+\.example\.com\b`), (*outside).startSite},
}

// startOutside refuses an address that has no stand-in, so that no example reaches another host.
func startOutside(t *testing.T, dir string, blocks []block) *outside {
	o := &outside{t: t, dir: dir}
	rest := slices.Clone(blocks)
	for _, standIn := range standIns {
		if !slices.ContainsFunc(blocks, func(b block) bool { return standIn.address.MatchString(b.text) }) {
			continue
		}
		replacement := standIn.start(o)
		o.rewrites = append(o.rewrites, func(sql string) string { return standIn.address.ReplaceAllString(sql, replacement) })
		for i, b := range rest {
			if b.kind == "sql" && b.argument == "" {
				rest[i].text = standIn.address.ReplaceAllString(b.text, "")
			}
		}
	}
	for _, b := range rest {
		if strings.Contains(b.text, "://") || strings.Contains(b.text, "endpoint") {
			t.Fatalf("%s has an address that standIns lacks", b.place)
		}
	}
	return o
}

func (o *outside) redirect(sql string) string {
	for _, rewrite := range o.rewrites {
		sql = rewrite(sql)
	}
	return sql
}

func (o *outside) startKafka() string {
	o.kafka = testserver.NewFakeKafka(o.t)
	return "KAFKA '" + o.kafka.Address + "'"
}

func (o *outside) startPostgres() string {
	testserver.Psql(o.t)
	server, err := testserver.StartPostgres(false, "--wal_level=logical")
	Check(o.t, err)
	o.t.Cleanup(server.Stop)
	address, err := url.Parse(server.URL)
	Check(o.t, err)
	Database(server.URL).Connect(o.t).Query("CREATE DATABASE shop")
	address.Path = "/shop"
	o.postgres = Database(address.String())
	return "${1}" + address.Host
}

func (o *outside) startMySQL() string {
	o.mysql = testserver.MySQL(o.t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--performance-schema=OFF")
	return fmt.Sprint("${1}127.0.0.1:", o.mysql.Port)
}

func (o *outside) startStore() string {
	o.store = testserver.MinIO(o.t)
	for _, bucket := range []string{"lake", "logs"} {
		if bucket != o.store.Bucket {
			Check(o.t, o.store.Client.MakeBucket(o.t.Context(), bucket, minio.MakeBucketOptions{}))
		}
	}
	o.environment = append(o.environment, "AWS_ENDPOINT_URL="+o.store.Endpoint,
		"AWS_ACCESS_KEY_ID="+o.store.AccessKey, "AWS_SECRET_ACCESS_KEY="+o.store.SecretKey, "LAKE_KEY="+o.store.SecretKey)
	return "s3://"
}

func (o *outside) storeOptions() string {
	return fmt.Sprintf("endpoint = '%s', access_key = '%s'", o.store.Endpoint, o.store.AccessKey)
}

func (o *outside) putObject(path, content string) {
	bucket, key, _ := strings.Cut(path, "/")
	_, err := o.store.Client.PutObject(o.t.Context(), bucket, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	Check(o.t, err)
}

func (o *outside) startModel() string {
	const token = "a key"
	o.environment = append(o.environment, "OPENAI_API_KEY="+token)
	return testserver.NewModel(o.t, testserver.ModelConfig{Token: token, Dimensions: 1536}).EmbeddingsURL
}

// startSite serves the working directory, and accepts every POST.
func (o *outside) startSite() string {
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServer(http.Dir(o.dir)))
	routes.HandleFunc("POST /", func(http.ResponseWriter, *http.Request) {})
	site := httptest.NewServer(routes)
	o.t.Cleanup(site.Close)
	return site.URL
}
