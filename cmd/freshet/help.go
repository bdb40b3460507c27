package main

import (
	"strings"

	"github.com/spf13/cobra"
)

const introduction = `Freshet keeps SQL views correct while their inputs change.

Point it at files, Kafka or another database, define views in PostgreSQL's SQL,
and read them or subscribe to them with psql or any PostgreSQL driver.`

// examples has those of each command's --help, by its name.
var examples = map[string]string{
	"freshet": `freshet demo            # see it work
freshet serve           # then: psql -h 127.0.0.1 -p 5454 -U freshet
freshet run report.sql  # a batch job, with no server`,
	"serve": `freshet serve
freshet serve --data /var/lib/freshet/data --init views.sql --memory 4GiB
freshet serve --listen 0.0.0.0:5454 --password-file password --tls-cert cert.pem --tls-key key.pem`,
	"run": `freshet run report.sql --set month=2025-03 --format csv > report.csv
freshet run job.sql --data state --mode streaming
freshet run job.sql --check
echo "SELECT count(*) FROM read_files('sales.csv')" | freshet run -`,
	"demo": `freshet demo
freshet demo --dir /tmp/demo --for 30s`,
	"backup": `freshet backup --url postgres://freshet@127.0.0.1:5454/freshet backups/monday
freshet backup --url postgres://freshet@127.0.0.1:5454/freshet s3://bucket/monday --region eu-west-1`,
	"restore": `freshet restore backups/monday --data restored
freshet restore s3://bucket/monday --data restored --endpoint http://127.0.0.1:9000`,
	"sqllogictest": `freshet sqllogictest joins.slt
freshet sqllogictest --mode incremental --seed 7 scripts/`,
	"version": `freshet version`,
	"completion": `source <(freshet completion bash)
freshet completion zsh > "${fpath[1]}/_freshet"
freshet completion fish > ~/.config/fish/completions/freshet.fish`,
}

// addHelp gives the root and its commands their examples and completions.
func addHelp(root *cobra.Command) {
	root.Long = introduction
	root.InitDefaultCompletionCmd()
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		if example, has := examples[command.Name()]; has {
			command.Example = "  " + strings.ReplaceAll(example, "\n", "\n  ")
		}
		addCompletions(command)
	}
}
