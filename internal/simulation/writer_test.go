package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	idsPerWriter = 1000
	// A writer uses so many of its ids, and there are so many groups, which are also the ends of links.
	idsInUse, groups = 60, 8
	itemColumns      = "id, code, grp, val, tag, at"
	timeLayout       = "2006-01-02 15:04:05.9-07"
)

type item struct {
	id, grp, val int
	tag          string
	at           time.Time
}

func (i item) format(layout string) string {
	return fmt.Sprintf(layout, i.id, -i.id, i.grp, i.val, i.tag, i.at.Format(timeLayout))
}

const asRow, asValues = "%d|%d|%d|%d|%s|%s", "(%d, %d, %d, %d, '%s', '%s')"

// holdings is the model of one writer's rows.
type holdings struct {
	items map[int]item
	links [][2]int
}

func (h holdings) clone() holdings {
	items := map[int]item{}
	maps.Copy(items, h.items)
	return holdings{items, slices.Clone(h.links)}
}

func (h holdings) itemRows(wanted func(item) bool) (rows []string) {
	for _, i := range h.items {
		if wanted == nil || wanted(i) {
			rows = append(rows, i.format(asRow))
		}
	}
	return rows
}

func (h holdings) rows() []string {
	rows := h.itemRows(nil)
	for _, link := range h.links {
		rows = append(rows, fmt.Sprintf("%d|%d", link[0], link[1]))
	}
	return rows
}

// writer changes the items from its first id on, and the links that it owns.
type writer struct {
	first  int
	random *rand.Rand
	// has is what is acknowledged, and mayHave what a write of unknown outcome would make of it.
	has     holdings
	mayHave *holdings
	reader  *reader
}

func (w *writer) owned() string {
	return fmt.Sprintf("id BETWEEN %d AND %d", w.first, w.first+idsPerWriter-1)
}

func (w *writer) itemsQuery() string {
	return "SELECT " + itemColumns + " FROM items WHERE " + w.owned()
}

func (w *writer) query() string {
	return fmt.Sprintf("%s; SELECT src, dst FROM links WHERE owner = %d", w.itemsQuery(), w.first)
}

func (w *writer) check(s *session) {
	got, ok := s.read(w.query())
	switch {
	case !ok:
		return
	case difference(got, w.has.rows()) == "":
	case w.mayHave != nil && difference(got, w.mayHave.rows()) == "":
		w.has = *w.mayHave
		s.counts.add(unknownKept, 1)
	default:
		s.fail(fmt.Errorf("%w: the writer of %s finds %s", errLoss, w.owned(), difference(got, w.has.rows())))
	}
	w.mayHave = nil
}

// A change edits the model, and returns the statement that does the same.
type change func(w *writer, s *session, h *holdings) string

var (
	smallChanges = []change{(*writer).upsert, (*writer).upsert, (*writer).deleteOne, (*writer).relink, (*writer).relink, (*writer).toggleZero}
	largeChanges = []change{(*writer).copyIn, (*writer).copyIn, (*writer).updateMany, (*writer).deleteMany}
)

func (w *writer) act(s *session) {
	if w.mayHave != nil {
		return
	}
	w.keepReading(s)
	next := w.has.clone()
	switch r := w.random; r.IntN(10) {
	case 0:
		w.collide(s)
	case 1, 2:
		sql := "BEGIN"
		for range 2 + r.IntN(2) {
			sql += "; " + pick(r, smallChanges...)(w, s, &next)
		}
		if sql += "; " + pick(r, largeChanges...)(w, s, &next); r.IntN(5) == 0 {
			w.commit(s, sql+"; ROLLBACK", w.has)
		} else {
			w.commit(s, sql+"; COMMIT", next)
		}
	case 3, 4, 5:
		w.commit(s, pick(r, largeChanges...)(w, s, &next), next)
	default:
		w.commit(s, pick(r, smallChanges...)(w, s, &next), next)
	}
}

func (w *writer) commit(s *session, sql string, next holdings) {
	switch s.write(s.ctx, sql) {
	case acknowledged:
		w.has = next
		s.counts.add(writesAcknowledged, 1)
	case unknown:
		w.mayHave = &next
		s.counts.add(writesUnknown, 1)
	}
}

// newItem has its time between two seconds, where the clock never is.
func (w *writer) newItem(s *session, id, width int) item {
	r := w.random
	at := s.now().Add(time.Duration(r.IntN(70)-60)*time.Second + time.Second/2)
	return item{id: id, grp: r.IntN(groups), val: 1 + r.IntN(50), tag: strings.Repeat(pick(r, "x", "y", "z"), 1+r.IntN(width)), at: at}
}

func (w *writer) put(h *holdings, i item) string {
	h.items[i.id] = i
	return fmt.Sprintf(`INSERT INTO items (%s) VALUES %s
		ON CONFLICT (id) DO UPDATE SET grp = excluded.grp, val = excluded.val, tag = excluded.tag, at = excluded.at`, itemColumns, i.format(asValues))
}

func (w *writer) upsert(s *session, h *holdings) string {
	return w.put(h, w.newItem(s, w.first+w.random.IntN(idsInUse), 8))
}

// toggleZero may make ratios an error, and otherwise takes back this writer's part in that.
func (w *writer) toggleZero(s *session, h *holdings) string {
	i := w.newItem(s, w.first, 8)
	if w.random.IntN(4) == 0 {
		i.grp, i.val = 0, 0
	}
	return w.put(h, i)
}

func (w *writer) deleteOne(_ *session, h *holdings) string {
	id := w.first + w.random.IntN(idsInUse)
	delete(h.items, id)
	return fmt.Sprint("DELETE FROM items WHERE id = ", id)
}

func (w *writer) relink(_ *session, h *holdings) string {
	const mostLinks = 4
	link := [2]int{w.random.IntN(groups), w.random.IntN(groups)}
	if len(h.links) < mostLinks {
		h.links = append(h.links, link)
		return fmt.Sprintf("INSERT INTO links VALUES (%d, %d, %d)", w.first, link[0], link[1])
	}
	src := pick(w.random, h.links...)[0]
	h.links = slices.DeleteFunc(h.links, func(l [2]int) bool { return l[0] == src })
	return fmt.Sprintf("DELETE FROM links WHERE owner = %d AND src = %d", w.first, src)
}

// copyIn fills the gaps among the ids, at times with rows so wide that they are staged in a file.
func (w *writer) copyIn(s *session, h *holdings) string {
	var data strings.Builder
	width := pick(w.random, 8, 8, 2000)
	for id := w.first; id < w.first+idsInUse; id++ {
		if _, has := h.items[id]; !has {
			h.items[id] = w.newItem(s, id, width)
			data.WriteString(h.items[id].format(asRow) + "\n")
		}
	}
	s.input = data.String()
	return "COPY items (" + itemColumns + ") FROM STDIN (DELIMITER '|')"
}

func (w *writer) updateMany(_ *session, h *holdings) string {
	shift := w.random.IntN(groups)
	for id, i := range h.items {
		i.grp, i.val, i.tag = (i.grp+shift)%groups, (i.val+id)%50+1, i.tag[:min(len(i.tag), 8)]
		h.items[id] = i
	}
	return fmt.Sprintf("UPDATE items SET grp = (grp + %d) %% %d, val = (val + id) %% 50 + 1, tag = left(tag, 8) WHERE %s", shift, groups, w.owned())
}

func (w *writer) deleteMany(_ *session, h *holdings) string {
	least := w.random.IntN(30)
	maps.DeleteFunc(h.items, func(_ int, i item) bool { return i.val >= least })
	return fmt.Sprintf("DELETE FROM items WHERE val >= %d AND %s", least, w.owned())
}

// collide copies in many rows, of which the last has a key that is taken.
func (w *writer) collide(s *session) {
	s.input = ""
	for n := range 50 {
		s.input += w.newItem(s, w.first+idsInUse+n, 8).format(asRow) + "\n"
	}
	s.input += w.newItem(s, 1, 8).format(asRow) + "\n"
	switch s.write(s.ctx, "COPY items ("+itemColumns+") FROM STDIN (DELIMITER '|')", sqlerr.UniqueViolation) {
	case acknowledged:
		s.fail(fmt.Errorf("the writer of %s has added a second item 1", w.owned()))
	case refused:
		s.counts.add(collisions, 1)
		s.expect(w.query(), w.has.rows())
	}
}
