VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
# The public test files for `make conformance`, and the data sets beside them.
CORPUS ?= ../shared/corpus
DATA ?= $(CORPUS)/../data
GOLANGCI_LINT ?= golangci-lint
# The profile that guides `make build`, or off. Under the name default.pgo, tests would compile everything twice.
PGO ?= cmd/freshet/cpu.pgo

# The invariants tag shrinks pages and scrambles freed memory. Results are not cached,
# since Go does not see what a test that builds the binary depends on.
TEST = go test -tags invariants -count=1
CONCURRENT = . ./freshettest ./dataflow/... ./storage/... ./engine/... ./pgwire/... ./console/... ./sources/... ./sinks/...

.PHONY: dist installed console console-check browser screenshots build demo test clients lakehouse streams manual fuzz race mutants conformance lint bench profile clean

build:
	go build -pgo=$(PGO) -ldflags "-X main.version=$(VERSION)" -o bin/freshet ./cmd/freshet

# Without the checkout's paths, as with a profile, every package is compiled again.
DIST ?= dist
TRIMPATH ?= true

dist:
	packaging/dist.sh "$(VERSION)" "$(DIST)" -pgo=$(PGO) -trimpath=$(TRIMPATH)

installed:
	$(TEST) -timeout 20m ./internal/release

demo: build
	bin/freshet demo

test:
	$(TEST) $$(go list ./... | grep -v -e /internal/clients -e /internal/lakehouse -e /internal/streams -e /internal/manual -e /internal/release)

clients:
	$(TEST) ./internal/clients

lakehouse:
	$(TEST) ./internal/lakehouse

streams:
	$(TEST) -timeout 20m -parallel 4 ./internal/streams

manual:
	$(TEST) -parallel 4 ./internal/manual

# The console's page. What is built from it is committed, so only these targets need Node.js.
WEB = console/web
NPM = npm --prefix $(WEB) --silent

$(WEB)/node_modules: $(WEB)/package-lock.json
	npm --prefix $(WEB) ci --ignore-scripts --no-audit --no-fund
	touch $@

console: $(WEB)/node_modules
	$(NPM) run check
	rm -rf console/assets
	$(NPM) run build

console-check: $(WEB)/node_modules
	$(NPM) run check
	rm -rf bin/assets
	$(NPM) run build -- "$(abspath bin/assets)"
	@diff -rq console/assets bin/assets || { echo "console/assets is not what $(WEB) builds: run make console"; exit 1; }

browser: SCRIPT = test
screenshots: SCRIPT = screenshots
browser screenshots: $(WEB)/node_modules
	go build -tags invariants -o bin/freshet-test ./cmd/freshet
	FRESHET_TEST_BINARY="$(abspath bin/freshet-test)" $(NPM) run $(SCRIPT)

# Each target runs for FUZZTIME. An input that fails is kept under testdata/fuzz, where `make test` runs it.
FUZZTIME ?= 5m
FUZZ = $(TEST) -run '^$$' -fuzztime $(FUZZTIME)

fuzz:
	$(FUZZ) -fuzz '^FuzzCommit$$' ./internal/delta
	$(FUZZ) -fuzz '^FuzzCheckpoint$$' ./internal/delta
	$(FUZZ) -fuzz '^FuzzSchema$$' ./internal/delta
	$(FUZZ) -fuzz '^FuzzDeletionVector$$' ./internal/delta
	$(FUZZ) -fuzz '^FuzzHeaders$$' ./internal/web
	$(FUZZ) -fuzz '^FuzzDecode$$' ./sources/internal/payload
	$(FUZZ) -fuzz '^FuzzRecords$$' ./sources/httppoll
	$(FUZZ) -fuzz '^FuzzLogin$$' ./pgwire
	$(FUZZ) -fuzz '^FuzzMessages$$' ./pgwire
	$(FUZZ) -fuzz '^FuzzParameters$$' ./pgwire
	$(FUZZ) -fuzz '^FuzzStreamingStatements$$' ./sql/postgres
	$(FUZZ) -fuzz '^FuzzLoggedStatement$$' ./sql/mysql
	$(FUZZ) -fuzz '^FuzzFile$$' ./internal/parquet
	$(FUZZ) -fuzz '^FuzzPage$$' ./internal/parquet
	$(FUZZ) -fuzz '^FuzzToCSV$$' ./internal/xlsx
	$(FUZZ) -fuzz '^FuzzCSV$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzJSON$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzJSONSyntaxAgreesWithTheStandardLibrary$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzText$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzBytes$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzDiff$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzDebezium$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzMessage$$' ./internal/format
	$(FUZZ) -fuzz '^FuzzAnswer$$' ./internal/kafka
	$(FUZZ) -fuzz '^FuzzValue$$' ./internal/avro
	$(FUZZ) -fuzz '^FuzzTermsAreShortValidText$$' ./sql/functions/terms
	$(FUZZ) -fuzz '^FuzzMarkup$$' ./sql/functions/internal/document
	$(FUZZ) -fuzz '^FuzzDOCX$$' ./sql/functions/internal/document
	$(FUZZ) -fuzz '^FuzzLayout$$' ./sql/functions/internal/document

# The two longest go first, and so side by side.
race:
	FRESHET_TEST_SEEDS=3 $(TEST) -race -timeout 20m ./engine ./internal/differential $(CONCURRENT)

mutants:
	FRESHET_TEST_MUTANTS=1 $(TEST) -v -timeout 20m -run Planted ./internal/differential

conformance:
	@test -d "$(CORPUS)/sqllogictest" || { echo "$(CORPUS) has no sqllogictest directory: set CORPUS (see docs/testing.md)"; exit 1; }
	FRESHET_TEST_CORPUS="$(abspath $(CORPUS))" FRESHET_TEST_DATA="$(abspath $(DATA))" \
		go test -count=1 -v -timeout 20m -run '^TestConformance' ./sqllogictest/... ./internal/endtoend ./internal/lakehouse ./internal/streams

lint:
	go vet ./...
	go vet -tags invariants ./...
	$(GOLANGCI_LINT) run ./...

bench: build
	go run -pgo=$(PGO) ./bench -freshet bin/freshet $(BENCH)

# The profile names its binary, so that is built outside the checkout and without its paths.
PROFILED = /tmp/freshet-profiled

profile:
	rm -rf $(PROFILED)
	go build -trimpath -o $(PROFILED)/freshet ./cmd/freshet
	go run ./bench -freshet $(PROFILED)/freshet -profiles $(PROFILED)/tpch -only tpch -runs 8 -tpch q1,q3,q10,q13,q17,q21
	go run ./bench -freshet $(PROFILED)/freshet -profiles $(PROFILED)/streams -only nexmark,wordcount -runs 1 -flink-runs 0 -check=false -shrink 4
	go tool pprof -proto -output cmd/freshet/cpu.pgo $(PROFILED)/tpch/q*.pprof $(PROFILED)/streams/*.pprof

clean:
	rm -rf bin dist
