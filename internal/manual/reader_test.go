package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// reader does what a page says, with psql and a server of its own.
type reader struct {
	t        *testing.T
	dir      string
	outside  *outside
	database Database
	// printed is the output of the last block.
	printed string
	// subscriber runs the latest SUBSCRIBE, and shown is how much of its output the page has had.
	subscriber *Process
	shown      int
}

func follow(t *testing.T, blocks []block) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	Check(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(root, "examples"))))
	r := &reader{t: t, dir: dir, outside: startOutside(t, dir, blocks)}
	serve := Command(dir, Binary, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	serve.Env = append(serve.Env, r.outside.environment...)
	r.database = Announced(t, &Start(t, serve).Stderr)
	watcher := r.database.Connect(t)

	for i, b := range blocks {
		r.do(b)
		if compared := i+1 < len(blocks) && blocks[i+1].kind == "output"; !compared && b.kind != "output" && complaint.MatchString(r.printed) {
			t.Fatalf("%s:\n%s", b.place, r.printed)
		}
		// Every source must load, and every sink deliver.
		if _, err := watcher.Try("SYNC"); err != nil {
			t.Fatalf("%s: SYNC: %v", b.place, err)
		}
	}
	Equal(t, "rejected records", watcher.Query("SELECT * FROM freshet.source_errors"), "")
}

var complaint = regexp.MustCompile(`(?i)\b(error|warning):`)

func (r *reader) do(b block) {
	printed := r.printed
	r.printed = ""
	switch {
	case b.kind == "sql" && b.argument == "":
		r.runSQL(b)
	case b.kind == "sql" && b.argument == "embedded":
		runEmbedded(r.t, b)
	case b.kind == "sql" && b.argument == "postgres":
		r.run(b, r.psql(r.outside.postgres), b.text)
	case b.kind == "sql" && b.argument == "mysql":
		r.run(b, r.outside.mysql.Client("mysql"), b.text)
	case b.kind == "sh" && b.argument == "run":
		r.run(b, Command(r.dir, "sh", "-e"), b.text)
	case b.kind == "output" && b.argument == "excerpt":
		if !strings.Contains(printed, strings.TrimSpace(b.text)) {
			r.t.Errorf("%s is not in:\n%s", b.place, printed)
		}
	case b.kind == "output":
		r.compare(b, printed)
	case b.kind == "stream":
		want := strings.Count(b.text, "\n")
		Eventually(func() bool { return strings.Count(r.subscriber.Stdout.String()[r.shown:], "\n") >= want })
		streamed := r.subscriber.Stdout.String()[r.shown:]
		r.shown += len(streamed)
		r.compare(b, streamed)
	case b.kind == "file":
		Write(r.t, filepath.Join(r.dir, b.argument), b.text)
	case b.kind == "python":
		python := testserver.LakePython(r.t, b.argument)
		r.run(b, Command(r.dir, python[0], python[1:]...), "import "+b.argument+"\n"+b.text)
	case b.kind == "s3":
		r.outside.putObject(b.argument, b.text)
	case b.kind == "kafka":
		r.outside.kafka.CreateTopic(r.t, b.argument, 1)
		r.outside.kafka.Produce(r.t, b.argument, strings.Split(strings.TrimSpace(b.text), "\n")...)
	default:
		r.t.Fatalf("%s: unknown fence %q", b.place, b.kind+" "+b.argument)
	}
}

func (r *reader) psql(database Database) *exec.Cmd {
	return Command(r.dir, "stdbuf", "-oL", testserver.Psql(r.t), "-X", "-v", "ON_ERROR_STOP=1", string(database))
}

func (r *reader) run(b block, c *exec.Cmd, input string) {
	var output Transcript
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(input), &output, &output
	select {
	case <-Start(r.t, c).Exited:
	case <-time.After(Patience):
		r.t.Fatalf("%s does not end:\n%s", b.place, &output)
	}
	if r.printed = output.String(); !c.ProcessState.Success() {
		r.t.Fatalf("%s:\n%s", b.place, r.printed)
	}
}

var (
	lastSubscribe = regexp.MustCompile(`(?m)^SUBSCRIBE [^;]*;\s*\z`)
	epoch         = regexp.MustCompile(`\b\d{16}\b`)
)

// runSQL leaves a SUBSCRIBE at the end of a block running, as in another terminal. An epoch in it stands for the present.
func (r *reader) runSQL(b block) {
	sql := r.outside.redirect(b.text)
	subscribe := lastSubscribe.FindString(sql)
	r.run(b, r.psql(r.database), strings.TrimSuffix(sql, subscribe))
	if subscribe == "" {
		return
	}
	watcher := r.database.Connect(r.t)
	latest := watcher.Query("SELECT coalesce(max(id), -1) FROM freshet.subscriptions")
	c := r.psql(r.database)
	c.Stdin = strings.NewReader(epoch.ReplaceAllString(subscribe, fmt.Sprint(time.Now().UnixMicro())))
	r.subscriber, r.shown = Start(r.t, c), 0
	if !Eventually(func() bool {
		return r.subscriber.Stderr.String() != "" || r.subscriber.Stdout.String() != "" ||
			watcher.Query("SELECT id FROM freshet.subscriptions WHERE delivered_time IS NOT NULL AND id > "+latest) != ""
	}) {
		r.t.Fatalf("%s: the subscription does not start", b.place)
	}
	r.printed += r.subscriber.Stderr.String()
}

func (r *reader) compare(b block, got string) {
	got = strings.ReplaceAll(got, r.dir, "…")
	if !slices.Equal(essence(got), essence(b.text)) {
		r.t.Errorf("%s shows:\n%s\nbut this was printed:\n%s", b.place, b.text, got)
	}
}

var padding = regexp.MustCompile(`[ \t]+|--+`)

// essence leaves out what varies: the width of columns, the values of epochs, and the order of the changes in one.
func essence(output string) (lines []string) {
	epochs := map[string]int{}
	for line := range strings.Lines(strings.TrimSpace(output)) {
		lines = append(lines, epoch.ReplaceAllStringFunc(strings.TrimSpace(padding.ReplaceAllString(line, " ")), func(value string) string {
			if epochs[value] == 0 {
				epochs[value] = len(epochs) + 1
			}
			return fmt.Sprint("epoch ", epochs[value])
		}))
	}
	if len(epochs) > 0 {
		slices.Sort(lines)
	}
	return lines
}
