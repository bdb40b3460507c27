package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/internal/backup"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/pgclient"
)

// bucketFlags say how to reach a backup on S3. Keys have no flag, since others can see a process's arguments.
type bucketFlags struct{ endpoint, region, pathStyle string }

func (f *bucketFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.endpoint, "endpoint", "", "`URL` of an S3 store other than Amazon's; keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	flags.StringVar(&f.region, "region", "", "`name` of the bucket's region")
	flags.StringVar(&f.pathStyle, "path-style", "", "put the bucket in the path, or with `=false` in the host name")
	flags.Lookup("path-style").NoOptDefVal = "true"
}

func (f *bucketFlags) locate(address string) (location string, o objects.Options, err error) {
	if address == "" {
		return "", o, errors.New("a backup needs a directory, or s3://bucket/prefix")
	}
	r := options.Reader{Values: map[string]string{"endpoint": f.endpoint, "region": f.region}}
	if f.pathStyle != "" {
		r.Values["path_style"] = f.pathStyle
	}
	o = objects.ReadOptions(&r)
	location, err = objects.Resolve(address, "")
	return location, o, cmp.Or(r.Err, err)
}

func backupCommand() *cobra.Command {
	var url string
	var bucket bucketFlags
	command := &cobra.Command{
		Use:   "backup --url postgres://… DEST",
		Short: "Copy a running server's database to a directory or to S3",
		Long: "Copy a running server's database, as of one moment, to a new directory or to s3://bucket/prefix.\n\n" +
			"A backup has every row, secret and password verifier, unencrypted. Keep it private.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if url = cmp.Or(url, os.Getenv("FRESHET_URL")); url == "" {
				return errors.New("--url needs the server, such as postgres://freshet@" + defaultAddress + "/freshet")
			}
			return interruptible(command.Context(), takeBackup(command.Context(), url, args[0], bucket))
		},
	}
	command.Flags().StringVar(&url, "url", "", "`URL` of the server, for a superuser; PGPASSWORD or ~/.pgpass may have the password")
	bucket.register(command.Flags())
	return command
}

func interruptible(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func takeBackup(ctx context.Context, url, address string, bucket bucketFlags) error {
	location, connection, err := bucket.locate(address)
	if err != nil {
		return err
	}
	syscall.Umask(0o077)
	w, err := backup.Create(ctx, location, connection)
	if err != nil {
		return err
	}
	var manifest backup.Manifest
	lastCommit, err := receiveBackup(ctx, url, w)
	if err == nil {
		manifest, err = w.Finish(lastCommit)
	}
	if err != nil {
		w.Abandon()
		return fmt.Errorf("no backup was made: %w", err)
	}
	fmt.Fprintf(os.Stderr, "Backed up %s to %s.\nIt has the database's secrets, unencrypted: keep it private.\n", describeBackup(manifest), location)
	return nil
}

func describeBackup(m backup.Manifest) string {
	return fmt.Sprintf("%.1f MB, with the commits up to %s,", float64(m.Bytes)/1e6, m.LastCommit.Format("2006-01-02 15:04:05.000000 MST"))
}

func receiveBackup(ctx context.Context, url string, w io.Writer) (lastCommit time.Time, err error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return lastCommit, err
	}
	defer conn.Close(ctx)
	if err := conn.Exec(ctx, "SET statement_timeout = 0").Close(); err != nil {
		return lastCommit, pgclient.Explain(err)
	}
	result := conn.ExecParams(ctx, "BACKUP", nil, nil, nil, []int16{1})
	for result.NextRow() {
		if _, err := w.Write(result.Values()[0]); err != nil {
			return lastCommit, err
		}
	}
	tag, err := result.Close()
	return time.UnixMicro(tag.RowsAffected()), pgclient.Explain(err)
}
