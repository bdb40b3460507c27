package pgwire

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestSettingsChangeAsInPostgreSQL(t *testing.T) {
	compare(t, queries(`
		SHOW app.who
		SET app.who = 'ann'; SHOW app.who
		BEGIN; SET LOCAL app.who = 'bob'; SET LOCAL application_name = 'inner'; SHOW app.who
		COMMIT; SHOW app.who
		BEGIN; SET app.who = 'cy'; SET LOCAL app.who = 'di'; COMMIT; SHOW app.who
		BEGIN; SET LOCAL app.who = 'ed'; SET app.who = 'flo'; COMMIT; SHOW app.who
		BEGIN; SET app.who = 'gus'; SET app.other = 1; SET TIME ZONE 'Asia/Tokyo'
		ROLLBACK; SHOW app.who; SHOW app.other
		SET LOCAL app.who = 'hal'
		SHOW app.who
		SET LOCAL app.who = 'ida'; SHOW app.who
		SET app.who = 'jo'; SELECT 1 / 0
		SHOW app.who
		BEGIN; SET statement_timeout = 60000; RESET ALL; SHOW statement_timeout; SHOW app.who; ROLLBACK; SHOW app.who
		RESET app.who; SHOW app.who
		SET "app.user" = 1; SHOW "App"."user"
		SET "a b.c" = 1
		SET nonsense = 1
		SET server_version = 1
		SET statement_timeout = 90000; SHOW statement_timeout
		SET lock_timeout = '120s'; SHOW lock_timeout
		SET idle_in_transaction_session_timeout = '1.5 h'; SHOW idle_in_transaction_session_timeout
		SET statement_timeout = '0s'; SHOW statement_timeout
		SET statement_timeout = -1
		SET DateStyle = US, ISO; SHOW DateStyle
		SET TIME ZONE INTERVAL '+05:20' HOUR TO MINUTE
		SET TIME ZONE INTERVAL '-8' HOUR
		SET TimeZone = 'interval ''1 hour'''
		SET TIME ZONE DEFAULT
		SET synchronous_commit = local; SET jit = 0; SET synchronize_seqscans TO false; SHOW synchronous_commit; SHOW jit
		SET standard_conforming_strings = 1; SET row_security = off; SHOW row_security; SHOW max_identifier_length; SHOW is_superuser
		SET jit = perhaps
		SET client_min_messages = error
		COMMIT
		SET client_min_messages = log; DROP TABLE IF EXISTS missing
		SET SESSION AUTHORIZATION DEFAULT
		SET app.who = 'kim'; SET application_name = 'pool'
		DISCARD ALL
		SHOW app.who; SHOW lock_timeout
		BEGIN; DISCARD ALL
		ROLLBACK; CLOSE ALL; UNLISTEN *; RESET ALL; DISCARD TEMP; DISCARD PLANS
		CREATE SEQUENCE s; SELECT nextval('s'); DISCARD SEQUENCES
		SELECT currval('s')`))
}

func TestAnIdleConnectionEndsAtItsTimeout(t *testing.T) {
	url, _ := serve(t)
	for sql, code := range map[string]string{
		"SET idle_session_timeout = 20":                       "57P05",
		"SET idle_in_transaction_session_timeout = 20; BEGIN": "25P03",
	} {
		frontend := connect(t, url).PgConn().Frontend()
		exchange(t, frontend, query(sql))
		message, err := frontend.Receive()
		if failure, ok := message.(*pgproto3.ErrorResponse); !ok || failure.Code != code || failure.Severity != "FATAL" {
			t.Errorf("%s: got %+v, %v", sql, message, err)
		}
	}
}

func TestPreparedStatementsWorkAsInPostgreSQL(t *testing.T) {
	execute, sync := &pgproto3.Execute{}, &pgproto3.Sync{}
	compare(t, append(queries(`
		CREATE TABLE t (n int PRIMARY KEY, s varchar(3))
		PREPARE put (bigint) AS INSERT INTO t VALUES ($1, $2) RETURNING n + 1; PREPARE get AS SELECT * FROM t WHERE n >= $1 ORDER BY n
		EXECUTE put (1, 'a'); EXECUTE put (1.6, upper('b')); EXECUTE get ('1')
		EXECUTE put (3, 'c'); EXECUTE put (1, 'a')
		EXECUTE put (4, 'long')
		EXECUTE get (0); EXECUTE get (NULL)
		EXECUTE get
		EXECUTE get (true)
		EXECUTE get ('x')
		EXECUTE get ((SELECT 1))
		EXECUTE missing
		PREPARE get AS SELECT 1
		PREPARE bad AS SELECT * FROM missing
		PREPARE bad (missing) AS SELECT $1
		BEGIN; PREPARE kept AS SELECT count(*) FROM t; ROLLBACK; EXECUTE kept
		BEGIN READ ONLY; EXECUTE put (5, 'e')
		DEALLOCATE kept
		ROLLBACK; DEALLOCATE PREPARE kept; EXECUTE kept
		DEALLOCATE kept`),
		messages{&pgproto3.Bind{PreparedStatement: "get", Parameters: [][]byte{{'2'}}}, execute, sync},
		messages{&pgproto3.Parse{Name: "get", Query: "SELECT 1"}, sync},
		messages{&pgproto3.Parse{Name: "wire", Query: "SELECT s FROM t WHERE n = $1"}, sync},
		query("EXECUTE wire (2)"),
		messages{&pgproto3.Parse{Query: "EXECUTE get (1)"}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, execute, sync},
		query("ALTER TABLE t ADD COLUMN more int"),
		query("EXECUTE wire (2)"),
		query("EXECUTE get (1)"),
		messages{&pgproto3.Bind{PreparedStatement: "get", Parameters: [][]byte{{'2'}}}, execute, sync},
		query("DROP TABLE t"),
		messages{&pgproto3.Bind{PreparedStatement: "wire", Parameters: [][]byte{{'2'}}}, execute, sync},
		query("CREATE TABLE t (s varchar(3), n int); INSERT INTO t VALUES ('new', 2)"),
		messages{&pgproto3.Bind{PreparedStatement: "wire", Parameters: [][]byte{{'2'}}}, execute, sync},
		query("DEALLOCATE ALL"),
		messages{&pgproto3.Describe{ObjectType: 'S', Name: "wire"}, sync},
	))
}

func TestCursorsWorkAsInPostgreSQL(t *testing.T) {
	compare(t, queries(`
		CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)
		DECLARE c CURSOR FOR TABLE t
		BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT n FROM t ORDER BY n; DECLARE same NO SCROLL CURSOR FOR SELECT 7 FROM t
		FETCH 0 c; MOVE 0 c; FETCH FIRST c; FETCH c; FETCH FORWARD 2 FROM c; MOVE 0 c
		DELETE FROM t WHERE n > 10; DECLARE later CURSOR FOR SELECT count(*) FROM t; DELETE FROM t WHERE n > 5
		MOVE 2040 c; FETCH 6 c; FETCH RELATIVE 3 c; FETCH ABSOLUTE 4500 c; FETCH later; FETCH later
		FETCH 2 same; MOVE 4996 same; FETCH 3 same; FETCH 0 same; MOVE ALL c; FETCH ALL c
		CLOSE later; DECLARE later BINARY CURSOR FOR SELECT n, 'x' FROM t ORDER BY n; FETCH 2 later
		FETCH PRIOR c
		FETCH later
		ROLLBACK; FETCH later
		BEGIN; DELETE FROM t WHERE n > 3; DECLARE held CURSOR WITH HOLD FOR TABLE t ORDER BY n DESC; DECLARE c CURSOR FOR TABLE t; FETCH held; COMMIT
		DELETE FROM t WHERE n = 2
		FETCH c
		BEGIN; FETCH held; ROLLBACK; FETCH ALL held
		DECLARE held CURSOR WITH HOLD FOR SELECT 1
		CLOSE held; CLOSE held
		BEGIN; DECLARE held CURSOR WITH HOLD FOR SELECT 1; ROLLBACK; FETCH held
		DECLARE held CURSOR WITH HOLD FOR TABLE t ORDER BY n
		DROP TABLE t
		FETCH ALL held; CLOSE ALL; FETCH held
		DECLARE c CURSOR FOR VALUES (1), (2); FETCH c; FETCH c
		FETCH c
		BEGIN; DECLARE c CURSOR FOR SELECT 1 / (n - 1) FROM generate_series(1, 3) n
		FETCH c
		ROLLBACK; CREATE SEQUENCE s
		BEGIN; DECLARE c CURSOR FOR SELECT nextval('s'); SELECT nextval('s'); FETCH c; COMMIT`))
}

func TestPortalsAreSuspendedAsInPostgreSQL(t *testing.T) {
	parse := func(sql string) *pgproto3.Parse { return &pgproto3.Parse{Query: sql} }
	bind := func(name string) *pgproto3.Bind { return &pgproto3.Bind{DestinationPortal: name} }
	take := func(name string, rows uint32) *pgproto3.Execute {
		return &pgproto3.Execute{Portal: name, MaxRows: rows}
	}
	describe := func(name string) *pgproto3.Describe { return &pgproto3.Describe{ObjectType: 'P', Name: name} }
	sync, all := &pgproto3.Sync{}, parse("TABLE t ORDER BY n")
	compare(t, []messages{
		query("CREATE TABLE t (n int PRIMARY KEY)"),
		{parse("INSERT INTO t VALUES (1), (2)"), bind(""), take("", 1), sync},
		{parse("INSERT INTO t VALUES (3), (4), (5) RETURNING n"), bind(""), take("", 1), sync},
		{parse("INSERT INTO t VALUES (6), (7), (8) RETURNING n"), bind(""), take("", 2), take("", 2), sync},
		{parse("DELETE FROM t WHERE n = 8"), bind(""), take("", 1), take("", 1), sync},
		{all, bind(""), take("", 8), take("", 1), take("", 1), sync},
		{all, bind(""), take("", 0), take("", 0), sync},
		{parse("SELECT generate_series(1, 1e15::bigint)"), bind(""), take("", 2), take("", 2), sync},
		{parse("SHOW TimeZone"), bind(""), take("", 1), take("", 1), sync},
		{all, bind("a"), take("a", 1), sync},
		{take("a", 1), sync},
		{all, bind("a"), bind("a"), sync},
		query("BEGIN"),
		{all, bind("a"), bind("b"), take("a", 2), sync},
		query("DELETE FROM t WHERE n IN (1, 3)"),
		{take("b", 3), take("a", 1), &pgproto3.Close{ObjectType: 'P', Name: "b"}, sync},
		query("FETCH 2 a; CLOSE a"),
		{all, bind(""), take("", 1), parse("DELETE FROM t WHERE n = 5"), bind("d"), take("d", 0), take("", 3), take("", 0), sync},
		{&pgproto3.Parse{Query: "DECLARE c CURSOR FOR SELECT n FROM t WHERE n > $1 ORDER BY n", ParameterOIDs: []uint32{23}},
			&pgproto3.Bind{Parameters: [][]byte{{'2'}}}, describe(""), take("", 0), describe("c"), take("c", 1), sync},
		{&pgproto3.Parse{Name: "f", Query: "FETCH 2 c"}, &pgproto3.Bind{PreparedStatement: "f", ResultFormatCodes: []int16{1}}, describe(""), take("", 1), take("", 0), sync},
		query("CLOSE c; DECLARE c CURSOR FOR SELECT 'other', 'columns'"),
		{&pgproto3.Bind{PreparedStatement: "f"}, describe(""), take("", 0), sync},
		{all, bind("a"), take("a", 1), parse("COMMIT"), bind(""), take("", 0), take("a", 1), sync},
		query("BEGIN; SELECT 1 / 0"),
		{&pgproto3.Bind{PreparedStatement: "f"}, sync},
		{parse("ROLLBACK"), bind("r"), take("r", 1), sync},
		query("TABLE t ORDER BY n"),
	})
}

func TestALocalSettingLastsToTheEndOfItsPipeline(t *testing.T) {
	step := func(sql string) messages {
		return messages{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{}}
	}
	sync, show := messages{&pgproto3.Sync{}}, step("SELECT current_setting('app.user')")
	compare(t, []messages{
		slices.Concat(step("SELECT set_config('app.user', 'ann', true)"), show, sync),
		slices.Concat(show, sync),
		slices.Concat(step(`SET "app.user" = 'bob'`), step("SELECT 'x'::int"), sync),
		query("SELECT set_config('app.user', 'cy', false); SELECT 1 / 0"),
		query("SELECT set_config('app.user', 'di', false), 1 / (random() * 0)::int"),
		slices.Concat(show, sync),
	})
}
