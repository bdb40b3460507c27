package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sql/functions/distance"
)

const (
	vectorDimensions, vectorClusters, nearestCount = 384, 100, 10
	vectorIndexSQL                                 = "CREATE INDEX nearness ON items USING hnsw (v vector_cosine_ops)"
	leastRecall                                    = 0.95
)

// searchBreadths are the values of hnsw.ef_search that are tried, in order.
var searchBreadths = []int{10, 20, 30, 40, 50, 60, 80, 100, 120, 160, 200, 300, 400, 600, 1000}

// clusteredVectors are normal around centres that are normal, with half their spread. Each is its elements, little-endian.
func clusteredVectors(random *rand.Rand, count int) (vectors [][]byte) {
	for range count {
		centre, vector := rand.New(rand.NewPCG(random.Uint64N(vectorClusters), 0)), make([]byte, 0, 4*vectorDimensions)
		for range vectorDimensions {
			vector = binary.LittleEndian.AppendUint32(vector, math.Float32bits(float32(centre.NormFloat64()+random.NormFloat64()/2)))
		}
		vectors = append(vectors, vector)
	}
	return vectors
}

// onTheWire returns a vector's binary form.
func onTheWire(vector []byte) []byte {
	wire := binary.BigEndian.AppendUint32(nil, vectorDimensions<<16)
	for element := range slices.Chunk(vector, 4) {
		wire = binary.BigEndian.AppendUint32(wire, binary.LittleEndian.Uint32(element))
	}
	return wire
}

func (s *server) copyVectors(ctx context.Context, firstID int, vectors [][]byte) error {
	data := []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	for i, vector := range vectors {
		wire := onTheWire(vector)
		data = binary.BigEndian.AppendUint32(append(data, 0, 2, 0, 0, 0, 4), uint32(firstID+i))
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(wire))), wire...)
	}
	_, err := s.CopyFrom(ctx, bytes.NewReader(append(data, 0xff, 0xff)), "COPY items FROM STDIN (FORMAT binary)")
	return err
}

// nearestQuery has the ids of the vectors that are in truth nearest to its own.
type nearestQuery struct {
	wire  []byte
	truth []int
}

func nearestQueries(queries, vectors [][]byte, firstID int) (all []nearestQuery) {
	distances := make([]float64, len(vectors))
	for _, query := range queries {
		var best []int
		for i, vector := range vectors {
			if distances[i] = distance.Cosine(query, vector); len(best) < nearestCount || distances[i] < distances[best[nearestCount-1]-firstID] {
				best = append(best, firstID+i)
				slices.SortFunc(best, func(a, b int) int { return cmp.Compare(distances[a-firstID], distances[b-firstID]) })
				best = best[:min(len(best), nearestCount)]
			}
		}
		all = append(all, nearestQuery{onTheWire(query), best})
	}
	return all
}

// searchAll runs prepared queries on one connection, and returns their recall and their time. A breadth of zero is the default.
func (s *server) searchAll(ctx context.Context, queries []nearestQuery, breadth int) (recall float64, _ time.Duration, err error) {
	setting := "RESET hnsw.ef_search"
	if breadth > 0 {
		setting = fmt.Sprint("SET hnsw.ef_search = ", breadth)
	}
	if _, err = s.exec(ctx, "DEALLOCATE ALL", setting); err == nil {
		_, err = s.Prepare(ctx, "nearest", fmt.Sprint("SELECT id FROM items ORDER BY v <=> $1 LIMIT ", nearestCount), nil)
	}
	found, began := 0, time.Now()
	for i := 0; i < len(queries) && err == nil; i++ {
		result := s.ExecPrepared(ctx, "nearest", [][]byte{queries[i].wire}, []int16{1}, nil).Read()
		for _, row := range result.Rows {
			if id, _ := strconv.Atoi(string(row[0])); slices.Contains(queries[i].truth, id) {
				found++
			}
		}
		err = result.Err
	}
	return float64(found) / float64(nearestCount*len(queries)), time.Since(began), err
}

// breadthFor returns the least that reaches a recall, or the greatest, and what it reaches.
func (s *server) breadthFor(ctx context.Context, queries []nearestQuery, wanted float64) (breadth int, recall float64, err error) {
	for i := 0; i < len(searchBreadths) && recall < wanted && err == nil; i++ {
		breadth = searchBreadths[i]
		recall, _, err = s.searchAll(ctx, queries, breadth)
	}
	return breadth, recall, err
}

// compareSearches finds where pgvector reaches the least recall and Freshet reaches pgvector's, and times both there in turns.
func compareSearches(ctx context.Context, s *settings, servers [2]*server, queries []nearestQuery) error {
	var breadths [2]int
	var recalls, byDefault [2]float64
	var times [2][]time.Duration
	for i, target := range servers {
		var err error
		if breadths[i], recalls[i], err = target.breadthFor(ctx, queries, max(leastRecall, recalls[0])); err == nil {
			byDefault[i], _, err = target.searchAll(ctx, queries, 0)
		}
		if err != nil {
			return err
		}
	}
	for run := range 2 * s.runs {
		_, elapsed, err := servers[run%2].searchAll(ctx, queries, breadths[run%2])
		if err != nil {
			return err
		}
		times[run%2] = append(times[run%2], elapsed)
	}
	for i, name := range []string{"pgvector", "Freshet"} {
		figure(name, "%.0f queries/s at recall %.3f (ef_search %d); recall %.3f by default", float64(len(queries))/median(times[i]).Seconds(), recalls[i], breadths[i], byDefault[i])
	}
	faster := ratio(median(times[0]), median(times[1]))
	verdict("Freshet's rate over pgvector's, at no less recall", fmt.Sprintf("%.2fx", faster), "1x, at recall 0.95", faster >= 1 && recalls[1] >= max(leastRecall, recalls[0]))
	return nil
}

func benchmarkVectors(ctx context.Context, s *settings) error {
	count, random := 100_000/s.shrink, rand.New(rand.NewPCG(1, 1))
	vectors, queries := clusteredVectors(random, count+count/2), clusteredVectors(random, max(500/s.shrink, 20))
	postgres, err := testserver.StartPgvector(true, "--shared_buffers=2GB", "--maintenance_work_mem=2GB")
	if err != nil {
		return err
	}
	pgvector := &server{url: postgres.URL, stop: postgres.Stop}
	if pgvector.PgConn, err = pgconn.Connect(ctx, postgres.URL); err != nil {
		postgres.Stop()
		return err
	}
	defer pgvector.close()
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return err
	}
	defer freshet.close()
	servers := [2]*server{pgvector, freshet}
	heading("The nearest %d of %d vectors of %d dimensions in %d clusters, by cosine, for %d queries", nearestCount, count, vectorDimensions, vectorClusters, len(queries))
	var built [2]time.Duration
	for i, target := range servers {
		if _, err = target.exec(ctx, "CREATE EXTENSION IF NOT EXISTS vector", fmt.Sprintf("CREATE TABLE items (id int PRIMARY KEY, v vector(%d))", vectorDimensions)); err == nil {
			err = target.copyVectors(ctx, 0, vectors[:count])
		}
		began := time.Now()
		if err == nil {
			_, err = target.exec(ctx, vectorIndexSQL)
		}
		if built[i] = time.Since(began); err == nil {
			_, err = target.exec(ctx, "ANALYZE items", "CHECKPOINT")
		}
		if err != nil {
			return err
		}
	}
	figure("Building the index", "pgvector %.1f s, Freshet %.1f s", built[0].Seconds(), built[1].Seconds())
	if err := compareSearches(ctx, s, servers, nearestQueries(queries, vectors[:count], 0)); err != nil {
		return err
	}
	heading("The same once half are replaced: Freshet's index has followed the changes, and pgvector's is built anew")
	if err := replaceVectors(ctx, servers, vectors, count); err != nil {
		return err
	}
	return compareSearches(ctx, s, servers, nearestQueries(queries, vectors[count/2:], count/2))
}

// replaceVectors deletes the first of a table's vectors, and adds as many of the rest.
func replaceVectors(ctx context.Context, servers [2]*server, vectors [][]byte, count int) error {
	const atOnce = 500
	_, err := servers[0].exec(ctx, "DROP INDEX nearness")
	for i, target := range servers {
		began := time.Now()
		for first := 0; first < count/2 && err == nil; first += atOnce {
			end := min(first+atOnce, count/2)
			var ids []string
			for id := first; id < end; id++ {
				ids = append(ids, strconv.Itoa(id))
			}
			if _, err = target.exec(ctx, "DELETE FROM items WHERE id IN ("+strings.Join(ids, ", ")+")"); err == nil {
				err = target.copyVectors(ctx, count+first, vectors[count+first:count+end])
			}
		}
		if i == 1 {
			figure("Replacing a vector in Freshet", "%s", milliseconds(time.Since(began)/time.Duration(count/2)))
		}
	}
	if err == nil {
		_, err = servers[0].exec(ctx, "VACUUM FULL items", vectorIndexSQL, "ANALYZE items", "CHECKPOINT")
	}
	if err == nil {
		_, err = servers[1].exec(ctx, "CHECKPOINT")
	}
	return err
}
