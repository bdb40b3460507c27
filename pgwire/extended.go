package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// extended handles a message of the extended query protocol.
func (c *connection) extended(message pgproto3.FrontendMessage) {
	var err error
	var sql string
	switch message := message.(type) {
	case *pgproto3.Parse:
		sql, err = message.Query, c.parse(message)
	case *pgproto3.Bind:
		err = c.bind(message)
	case *pgproto3.Describe:
		err = c.describe(message)
	case *pgproto3.Execute:
		var p *engine.Portal
		if p, err = c.session.Portal(message.Portal); err == nil {
			sql, err = p.SQL, c.executePortal(p, int64(int32(message.MaxRows)))
		}
	case *pgproto3.Close:
		if message.ObjectType == 'S' {
			c.session.Forget(message.Name)
		} else {
			c.session.ClosePortal(message.Name)
		}
		c.send(&pgproto3.CloseComplete{})
	default:
		c.broken = sqlerr.New(sqlerr.ProtocolViolation, "unexpected message %T", message)
	}
	if err != nil {
		c.sendError(err, sql)
		c.skipping = true
	}
	if err != nil || len(c.out) >= flushSize {
		_ = c.flush()
	}
}

func (c *connection) parse(message *pgproto3.Parse) error {
	if message.Name == "" {
		c.session.Forget("")
	}
	parsed, err := c.session.Parse(message.Query)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	s := &engine.Named{SQL: message.Query}
	if len(parsed) == 1 {
		parameters, err := parameterTypes(message.ParameterOIDs)
		if err != nil {
			return err
		}
		if s.Prepared, err = c.prepare(parsed[0], parameters); err != nil {
			return err
		}
	}
	if err := c.session.Remember(message.Name, s); err != nil {
		return err
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func parameterTypes(oids []uint32) ([]types.Type, error) {
	parameters := make([]types.Type, len(oids))
	for i, oid := range oids {
		// The statement's own use of a parameter tells which enum it is.
		t, known := types.ByOID(oid)
		if !known && oid != 0 && oid < types.FirstUserOID {
			return nil, sqlerr.Unsupported("the type of parameter $%d, with OID %d,", i+1, oid)
		}
		parameters[i] = t
	}
	return parameters, nil
}

// statement returns a prepared statement as it would run now, as a portal that has no parameters yet.
func (c *connection) statement(name string) (p *engine.Portal, parameters []types.Type, err error) {
	named, err := c.session.Recall(name)
	if err != nil {
		return nil, nil, err
	}
	if p = (&engine.Portal{SQL: named.SQL}); named.Prepared == nil {
		return p, nil, nil
	}
	if p.Prepared, err = c.session.Revalidate(c.life, named.Prepared); err != nil {
		return nil, nil, err
	}
	return p, p.Prepared.Parameters, nil
}

func (c *connection) bind(message *pgproto3.Bind) error {
	p, parameters, err := c.statement(message.PreparedStatement)
	if err != nil {
		return err
	}
	if p.Parameters, err = c.decodeParameters(message, parameters); err != nil {
		return err
	}
	if p.ReturnsRows() {
		if p.Binary, err = binaryFormats(message.ResultFormatCodes, len(p.Prepared.Columns)); err != nil {
			return err
		}
	}
	if name := message.DestinationPortal; name == "" {
		err = c.session.Bind(c.server.ctx, name, p, nil)
	} else {
		// This one may have to wait for its sources.
		r := &results{connection: c}
		_, err = c.execute(r, func(ctx context.Context) (string, error) { return "", c.session.Bind(ctx, name, p, r) })
	}
	if err == nil {
		c.send(&pgproto3.BindComplete{})
	}
	return err
}

func (c *connection) decodeParameters(message *pgproto3.Bind, wanted []types.Type) ([]types.Value, error) {
	if len(message.Parameters) != len(wanted) {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d",
			len(message.Parameters), message.PreparedStatement, len(wanted))
	}
	binary, err := binaryFormats(message.ParameterFormatCodes, len(wanted))
	if err != nil {
		return nil, err
	}
	values := make([]types.Value, len(wanted))
	for i, data := range message.Parameters {
		v := types.Vector{Type: wanted[i]}
		switch {
		case data == nil:
			v.AppendNull()
		case binary[i]:
			err = v.AppendBinary(data)
		default:
			err = v.AppendText(data, c.session.Zone())
		}
		if err != nil {
			return nil, sqlerr.From(err).WithWhere("parameter $%d", i+1)
		}
		values[i] = v.Value(0)
	}
	return values, nil
}

// binaryFormats expands format codes, of which there are none, one for all, or one for each.
func binaryFormats(codes []int16, count int) ([]bool, error) {
	if len(codes) > 1 && len(codes) != count {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d formats for %d values", len(codes), count)
	}
	if i := slices.IndexFunc(codes, func(code int16) bool { return code != pgproto3.TextFormat && code != pgproto3.BinaryFormat }); i >= 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", codes[i])
	}
	binary := make([]bool, count)
	for i := 0; i < count && len(codes) > 0; i++ {
		binary[i] = codes[i%len(codes)] == pgproto3.BinaryFormat
	}
	return binary, nil
}

func (c *connection) describe(message *pgproto3.Describe) (err error) {
	var p *engine.Portal
	var parameters []types.Type
	if message.ObjectType == 'P' {
		p, err = c.session.Portal(message.Name)
	} else if p, parameters, err = c.statement(message.Name); err == nil {
		description := &pgproto3.ParameterDescription{}
		for _, t := range parameters {
			description.ParameterOIDs = append(description.ParameterOIDs, t.OID())
		}
		c.send(description)
	}
	if err != nil {
		return err
	}
	if p.ReturnsRows() {
		c.send(rowDescription(p.Prepared, p.Binary))
	} else {
		c.send(&pgproto3.NoData{})
	}
	return nil
}

// executePortal sends up to limit rows, or all if that is not positive.
func (c *connection) executePortal(p *engine.Portal, limit int64) (err error) {
	if p.Prepared == nil {
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	if p.Prepared.HasEffects() {
		// Only what comes next tells whether the statement stands alone. The client awaits no answer before it.
		if c.peeked, err = c.receive(); err != nil {
			return err
		}
		_, alone := c.peeked.(*pgproto3.Sync)
		c.session.Group(!alone)
	}
	r := c.newResults(p.Prepared, p.Binary)
	tag, err := c.execute(r, func(ctx context.Context) (string, error) { return c.session.Resume(ctx, p, limit, r) })
	switch {
	case err != nil:
	case tag == "":
		c.send(&pgproto3.PortalSuspended{})
	default:
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return err
}
