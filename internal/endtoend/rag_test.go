package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func ragExample(t *testing.T) (dir string, settings []string) {
	dir = t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS("../../examples/live-rag")))
	model := testserver.NewModel(t, testserver.ModelConfig{Dimensions: 384})
	return dir, []string{"embeddings_url=" + model.EmbeddingsURL, "embeddings_model=small", "chat_url=" + model.ChatURL, "chat_model=large"}
}

func TestTheDocumentsExampleAnswersAsItsFolderChanges(t *testing.T) {
	t.Parallel()
	dir, settings := ragExample(t)
	server := Serve(t, dir, "--init", "words.sql")
	c := server.Connect(t)
	const late = "'What if a refund is late?'"
	Contains(t, c.Query("SELECT * FROM answer("+late+")"), "[1] ## Late refunds", "[1] "+filepath.Join(dir, "policies", "refunds.md"))

	psql := []string{"-X", "-v", "ON_ERROR_STOP=1", "-f", "models.sql", "-v", "question=Which hotel meals are repaid?", "-f", "ask.sql", string(server.Database)}
	for _, setting := range settings {
		psql = append(psql, "-v", setting)
	}
	Contains(t, Start(t, Command(dir, testserver.Psql(t), psql...)).Exits(0).Stdout.String(), "You said: [1] ## Meals and hotels", "travel.html")

	c.Query("INSERT INTO questions VALUES (" + late + ")")
	c.Query("SYNC")
	const cited = "SELECT count(*), count(*) FILTER (WHERE text LIKE '%ten percent%'), count(*) FILTER (WHERE text LIKE '%voucher%') FROM best_passages"
	c.Expect(cited, "3|1|0")
	Write(t, filepath.Join(dir, "policies", "refunds.md"), "If a refund is late, the customer gets a voucher.\n")
	c.Query("SYNC")
	c.Expect(cited, "3|0|1")
	Contains(t, c.Query("SELECT answer FROM answer("+late+")"), "You said: [1] If a refund is late, the customer gets a voucher.")
}

func TestABatchJobWaitsForItsCalls(t *testing.T) {
	t.Parallel()
	dir, settings := ragExample(t)
	var args []string
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	script := Read(t, filepath.Join(dir, "words.sql")) + Read(t, filepath.Join(dir, "models.sql")) +
		"INSERT INTO questions VALUES ('hotel'); SELECT (SELECT count(*) FROM meanings) = count(*) AS whole, (SELECT count(*) FROM best_passages) FROM passages"
	Equal(t, fmt.Sprint(args), runScript(t, dir, script, append(args, "--format", "csv")...).Exits(0).Stdout.String(), "whole,count\nt,3\n")
}
