package functions

import (
	"crypto/rand"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

func sessionFunctions() []*Function {
	family := []*Function{
		total0("now", timestamptz, func(env *Env) int64 { return env.Now }).with(PerStatement),
		total0("localtimestamp", timestamp, func(env *Env) int64 { return types.ToLocal(env.Now, env.Zone) }).with(PerStatement),
		total0("localtime", timeOfDay, func(env *Env) int64 {
			_, clock := splitLocal(env.Now, env.Zone)
			return clock
		}).with(PerStatement),
		rowwise("gen_random_uuid", nil, sqlType[[]byte]{kind: types.UUID, set: bytea.set}, func(*Call, int) ([]byte, error) {
			const version, variant = 6, 8
			id := make([]byte, types.UUID.Size())
			_, _ = rand.Read(id) // It is documented never to fail.
			id[version], id[variant] = id[version]&0x0f|0x40, id[variant]&0x3f|0x80
			return id, nil
		}).infallible().with(Volatile),
		total0("current_date", date, func(env *Env) int64 {
			day, _ := splitLocal(env.Now, env.Zone)
			return day
		}).with(PerStatement),
		total0("clock_timestamp", timestamptz, func(*Env) int64 { return time.Now().UnixMicro() + types.UnixEpochMicros }).with(Volatile),
		total0("version", text, func(*Env) []byte { return []byte("PostgreSQL 15.0 (Freshet)") }).with(PerStatement),
	}
	for _, t := range timestamps {
		family = append(family, contextual1("age", t, interval, func(c *Call, word int64) (types.Span, error) {
			today, _ := splitLocal(c.Env.Now, c.Env.Zone)
			midnight, err := startOfDay(today, c.zoneFor(t.kind))
			if err != nil {
				return types.Span{}, err
			}
			return age(midnight, word, c.zoneFor(t.kind))
		}).with(PerStatement))
	}
	return family
}
