package generator

import (
	"math"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// Nexmark is an auction site. Its three tables divide one stream of events, in rounds
// of a person, three auctions and 46 bids. Event time has a fixed start and pace, so
// that the tables agree whenever and however fast each is read.
const (
	roundEvents   = 50
	roundAuctions = 3
	// NexmarkRate is how many events there are in a second of event time.
	NexmarkRate = 10_000
	// nexmarkStart is 2025-01-01, in microseconds since 1970.
	nexmarkStart = 1_735_689_600_000_000

	firstID, firstCategory, categories = 1000, 10, 5
	// The first id of the latest block is hot. Other picks are among the recent ids, or a few ahead.
	hotBlock, recentAuctions, recentPeople, idsAhead = 100, 100, 1000, 10
	coldChannels                                     = 10_000
)

// A topic keeps an event's random choices apart.
type topic uint64

const (
	ofName topic = iota
	ofEmail
	ofCard
	ofCity
	ofState
	ofDescription
	ofPrice
	ofReserve
	ofLength
	ofPerson
	ofCategory
	ofAuction
	ofChannel
	ofURL
	ofPadding
)

var nexmarkTables = map[string]table{
	"person": {has: func(number int64) bool { return number%roundEvents == 0 }, fields: []field{
		bigint("id", func(e event) int64 { return firstID + e.lastPerson() }),
		text("name", func(dst []byte, e event) []byte {
			r := e.random(ofName)
			return append(append(append(dst, r.pick(givenNames)...), ' '), r.pick(familyNames)...)
		}),
		text("email_address", func(dst []byte, e event) []byte {
			r := e.random(ofEmail)
			return append(r.letters(append(r.letters(dst, 7), '@'), 5), ".example"...)
		}),
		text("credit_card", func(dst []byte, e event) []byte {
			r := e.random(ofCard)
			for range 4 {
				dst = append(strconv.AppendInt(dst, 1000+r.below(9000), 10), ' ')
			}
			return dst[:len(dst)-1]
		}),
		oneOf("city", ofCity, "Phoenix", "Los Angeles", "San Francisco", "Boise", "Portland", "Bend", "Redmond", "Seattle", "Kent", "Cheyenne"),
		oneOf("state", ofState, "AZ", "CA", "ID", "OR", "WA", "WY"),
		timestamp("date_time", event.millis),
		padding(125),
	}},
	"auction": {has: func(number int64) bool { return number%roundEvents != 0 && number%roundEvents <= roundAuctions }, fields: []field{
		bigint("id", func(e event) int64 { return firstID + e.lastAuction() }),
		text("item_name", func(dst []byte, e event) []byte { return e.random(ofName).phrase(dst, 20) }),
		text("description", func(dst []byte, e event) []byte { return e.random(ofDescription).phrase(dst, 100) }),
		bigint("initial_bid", func(e event) int64 { return e.random(ofPrice).price() }),
		bigint("reserve", func(e event) int64 { return e.random(ofPrice).price() + e.random(ofReserve).price() }),
		timestamp("date_time", event.millis),
		timestamp("expires", func(e event) int64 {
			// On average, an auction is open for as long as it is recent.
			const recentMillis = recentAuctions * roundEvents * 1000 / roundAuctions / NexmarkRate
			return e.millis() + 1 + e.random(ofLength).below(2*recentMillis)
		}),
		bigint("seller", event.person),
		bigint("category", func(e event) int64 { return firstCategory + e.random(ofCategory).below(categories) }),
		padding(390),
	}},
	"bid": {has: func(number int64) bool { return number%roundEvents > roundAuctions }, fields: []field{
		bigint("auction", func(e event) int64 { return e.random(ofAuction).id(e.lastAuction(), recentAuctions, 2) }),
		bigint("bidder", event.person),
		bigint("price", func(e event) int64 { return e.random(ofPrice).price() }),
		text("channel", func(dst []byte, e event) []byte {
			channel := e.channel()
			if channel >= coldChannels {
				return append(dst, hotChannels[channel-coldChannels]...)
			}
			return strconv.AppendInt(append(dst, "channel-"...), channel, 10)
		}),
		text("url", appendURL),
		timestamp("date_time", event.millis),
		padding(68),
	}},
}

var (
	givenNames  = []string{"Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Jun", "Kira"}
	familyNames = []string{"Abara", "Berg", "Costa", "Dunn", "Eze", "Fujita", "Grant", "Haddad", "Ilic"}
	hotChannels = []string{"Google", "Facebook", "Baidu", "Apple"}
)

func (e event) random(about topic) *random {
	return &random{state: scramble(scramble(e.seed+uint64(about)<<56) + uint64(e.number))}
}

func (e event) millis() int64 { return e.number / (NexmarkRate / 1000) }

// lastPerson and lastAuction count from 0, and include this event.
func (e event) lastPerson() int64 { return e.number / roundEvents }

func (e event) lastAuction() int64 {
	return e.number/roundEvents*roundAuctions + min(e.number%roundEvents, roundAuctions) - 1
}

func (e event) person() int64 { return e.random(ofPerson).id(e.lastPerson(), recentPeople, 4) }

// channel numbers the hot channels after the cold ones.
func (e event) channel() int64 {
	r := e.random(ofChannel)
	if r.below(2) == 0 {
		return coldChannels + r.below(int64(len(hotChannels)))
	}
	return r.below(coldChannels)
}

// appendURL gives each channel one address, which for nine in ten of the cold ones has a channel_id.
func appendURL(dst []byte, e event) []byte {
	channel := e.channel()
	r := event{number: channel, seed: e.seed}.random(ofURL)
	dst = append(dst, "https://www.example.com/"...)
	for range 3 {
		dst = append(r.letters(dst, 3+r.below(3)), '/')
	}
	if dst = append(dst, "item.htm?query=1"...); channel >= coldChannels || r.below(10) == 0 {
		return dst
	}
	return strconv.AppendInt(append(dst, "&channel_id="...), r.below(math.MaxInt32), 10)
}

func bigint(name string, value func(event) int64) field {
	return field{name, types.Int8, func(v *types.Vector, e event) { v.AppendWord(value(e)) }}
}

func text(name string, appendValue func([]byte, event) []byte) field {
	return field{name, types.Text, func(v *types.Vector, e event) { v.AppendTail(appendValue(v.Data, e)) }}
}

func oneOf(name string, about topic, values ...string) field {
	return text(name, func(dst []byte, e event) []byte { return append(dst, e.random(about).pick(values)...) })
}

func timestamp(name string, millis func(event) int64) field {
	return field{name, types.Timestamp, func(v *types.Vector, e event) {
		v.AppendWord(types.UnixEpochMicros + nexmarkStart + 1000*millis(e))
	}}
}

// padding is within a fifth of its mean length.
func padding(mean int64) field {
	return text("extra", func(dst []byte, e event) []byte {
		r := e.random(ofPadding)
		return r.letters(dst, mean-mean/5+r.below(mean/5*2+1))
	})
}

// Nexmark returns the rows that the table person, auction or bid has among the events numbered from first up to end.
func Nexmark(name string, first, end int64, seed uint64) (*batch.Batch, error) {
	t := nexmarkTables[name]
	out := newRows(sources.Definition{Columns: t.columns(), Zone: time.UTC}, config{table: t})
	for number := first; number < end; number++ {
		if err := out.append(event{number: number, seed: seed}); err != nil {
			return nil, err
		}
	}
	return out.batch, nil
}
