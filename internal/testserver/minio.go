package testserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// MinIOServer is a running MinIO with one empty bucket.
type MinIOServer struct {
	// Endpoint is a URL on 127.0.0.1.
	Endpoint                     string
	Bucket, AccessKey, SecretKey string
	Client                       *minio.Client

	tb            testing.TB
	program, data string
	running       *supervised
}

// MinIO returns a new server, which is stopped when the test ends.
func MinIO(tb testing.TB) *MinIOServer {
	tb.Helper()
	program, err := exec.LookPath("minio")
	if err != nil {
		require(tb, fmt.Errorf("minio is %w: install conda-forge's minio-server and put it on PATH", ErrNotInstalled))
	}
	s := &MinIOServer{Bucket: "lake", AccessKey: "tester", SecretKey: rand.Text(), tb: tb, program: program, data: tb.TempDir()}
	tb.Cleanup(s.Stop)
	// Another process may take the port before the server binds it.
	for range startAttempts {
		port, portErr := freePort()
		require(tb, portErr)
		s.Endpoint = fmt.Sprintf("http://127.0.0.1:%d", port)
		if err = s.start(); err == nil {
			break
		}
		s.Stop()
	}
	require(tb, err)
	require(tb, s.Client.MakeBucket(context.Background(), s.Bucket, minio.MakeBucketOptions{}))
	return s
}

// Stop kills the server, and keeps its objects for Restart.
func (s *MinIOServer) Stop() {
	if s.running != nil {
		s.running.Stop()
	}
}

// Restart starts a stopped server at the same endpoint.
func (s *MinIOServer) Restart() {
	s.tb.Helper()
	require(s.tb, s.start())
}

func (s *MinIOServer) start() (err error) {
	s.running = &supervised{}
	if s.running.dir, err = os.MkdirTemp("", "freshet-minio-"); err != nil {
		return err
	}
	address := strings.TrimPrefix(s.Endpoint, "http://")
	process := exec.Command("sh", "-c", supervisor, "sh", s.running.dir, "KILL",
		s.program, "server", "--address", address, "--certs-dir", filepath.Join(s.running.dir, "certs"), s.data)
	process.Env = append(os.Environ(), "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_ROOT_USER="+s.AccessKey, "MINIO_ROOT_PASSWORD="+s.SecretKey)
	if err := s.running.launch("MinIO", process, "API: "+s.Endpoint, "FATAL"); err != nil {
		return err
	}
	if s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, "")}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err = s.Client.ListBuckets(ctx)
	return err
}

// Options returns the options with which a connector reaches the server.
func (s *MinIOServer) Options() map[string]string {
	return map[string]string{"endpoint": s.Endpoint, "access_key": s.AccessKey, "secret_key": s.SecretKey}
}

// With returns Options as SQL, for a WITH list.
func (s *MinIOServer) With() string {
	return fmt.Sprintf("endpoint = '%s', access_key = '%s', secret_key = '%s'", s.Endpoint, s.AccessKey, s.SecretKey)
}

// URL returns the s3:// address of a key.
func (s *MinIOServer) URL(key string) string { return "s3://" + s.Bucket + "/" + key }

// Put writes an object.
func (s *MinIOServer) Put(key, content string) {
	s.tb.Helper()
	_, err := s.Client.PutObject(context.Background(), s.Bucket, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	require(s.tb, err)
}

// Get reads an object.
func (s *MinIOServer) Get(key string) string {
	s.tb.Helper()
	object, err := s.Client.GetObject(context.Background(), s.Bucket, key, minio.GetObjectOptions{})
	require(s.tb, err)
	defer object.Close()
	content, err := io.ReadAll(object)
	require(s.tb, err)
	return string(content)
}

// Remove deletes an object.
func (s *MinIOServer) Remove(key string) {
	s.tb.Helper()
	require(s.tb, s.Client.RemoveObject(context.Background(), s.Bucket, key, minio.RemoveObjectOptions{}))
}
