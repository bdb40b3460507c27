package files

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

// model is the files that a random test has written.
type model struct {
	*fixture
	random   *rand.Rand
	contents map[string]string
}

func (m *model) lines() string {
	var text string
	for range m.random.IntN(4) {
		text += fmt.Sprintf("%c,%c\n", 'a'+m.random.IntN(6), "0123x"[m.random.IntN(5)])
	}
	if m.random.IntN(3) == 0 {
		return strings.TrimSuffix(text, "\n")
	}
	return text
}

func (m *model) operate() {
	names := []string{"a.csv", "b.csv", "c.csv", "sub/d.csv"}
	name, other := names[m.random.IntN(len(names))], names[m.random.IntN(len(names))]
	old, exists := m.contents[name]
	switch choice := m.random.IntN(20); {
	case !exists || choice < 4:
		m.contents[name] = "k,v\n" + m.lines()
		m.write(name, m.contents[name])
	case choice < 11:
		m.contents[name] += m.lines()
		m.append(name, m.contents[name][len(old):])
	case choice < 14:
		m.contents[name] = strings.Replace(old, strconv.Itoa(m.random.IntN(4)), strconv.Itoa(m.random.IntN(4)), 1)
		m.write(name, m.contents[name])
	case choice < 17:
		m.contents[name] = "k,v\n" + m.lines() + old[len("k,v\n"):]
		m.write("new.tmp", m.contents[name]).rename("new.tmp", name)
	case choice < 19:
		m.rename(name, other)
		delete(m.contents, name)
		m.contents[other] = old
	default:
		must(m.t, os.Remove(m.path(name)))
		delete(m.contents, name)
	}
}

// expected reads the files afresh, without the decoder.
func (m *model) expected() (rows, rejected []string) {
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.contents)) {
		for i, line := range strings.Split(strings.TrimSuffix(m.contents[name], "\n"), "\n")[1:] {
			k, v, _ := strings.Cut(line, ",")
			if _, err := strconv.Atoi(v); err != nil || len(m.def.Key) > 0 && taken[k] {
				rejected = append(rejected, fmt.Sprintf("%s:%d: ", name, i+2))
				continue
			}
			taken[k] = true
			rows = append(rows, k+"|"+v+strings.Repeat("|"+name, len(m.def.Include)))
		}
	}
	slices.Sort(rows)
	slices.Sort(rejected)
	for i := range rejected {
		rejected[i] = strings.TrimSuffix(rejected[i], ": ")
	}
	return rows, rejected
}

func TestRandomOperationsMatchAFreshReading(t *testing.T) {
	shapes := [][]func(*sources.Definition){nil, {keyed}, {including("path")}, {keyed, including("path")}}
	for seed := range uint64(len(shapes)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "", shapes[seed%uint64(len(shapes))]...)
			must(t, os.Mkdir(f.path("sub"), 0o777))
			m := &model{fixture: f.start(), random: rand.New(rand.NewPCG(seed, 1)), contents: map[string]string{}}
			for range 40 {
				m.round()
			}
			if changes := len(m.TakeChanges()); changes < 20 {
				t.Errorf("only %d commits changed rows", changes)
			}
		})
	}
}

// round operates on the files while the source runs, is stopped or crashes.
func (m *model) round() {
	stopped, crashing := m.random.IntN(5) == 0, m.random.IntN(5) == 0
	if stopped {
		must(m.t, m.Stop())
	} else if crashing {
		m.CrashAfter(m.random.IntN(2))
	}
	for range 1 + m.random.IntN(3) {
		m.operate()
	}
	if stopped || crashing {
		if err := errors.Join(m.Sync(), m.Stop()); err != nil && !errors.Is(err, sourcetest.ErrCrash) {
			m.t.Fatal(err)
		}
		m.CrashAfter(-1)
		m.Start(Connector{}.Run)
	}
	m.sync()
	rows, rejected := m.expected()
	m.want("rows", m.Rows(), fmt.Sprint(rows))
	m.wantRejected(fmt.Sprint(rejected))
}
