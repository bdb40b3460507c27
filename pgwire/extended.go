package pgwire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// statement is the result of Parse.
type statement struct {
	sql string
	// prepared is nil for an empty query.
	prepared *engine.Prepared
}

// portal is the result of Bind.
type portal struct {
	*statement
	parameters []types.Value
	// binary says which result columns are wanted in binary.
	binary []bool
	ran    bool
	// rest has the rows beyond those that Execute asked for, as messages.
	rest []byte
	tag  string
}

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
		var p *portal
		if p, err = c.portal(message.Portal); err == nil {
			sql, err = p.sql, c.executePortal(p, int64(int32(message.MaxRows)))
		}
	case *pgproto3.Close:
		if message.ObjectType == 'S' {
			delete(c.statements, message.Name)
		} else {
			delete(c.portals, message.Name)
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
		delete(c.statements, "")
	} else if c.statements[message.Name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", message.Name)
	}
	parsed, err := c.session.Parse(message.Query)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	s := &statement{sql: message.Query}
	if len(parsed) == 1 {
		parameters, err := parameterTypes(message.ParameterOIDs)
		if err != nil {
			return err
		}
		if s.prepared, err = c.session.Prepare(parsed[0], parameters); err != nil {
			return err
		}
	}
	c.statements[message.Name] = s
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

func (c *connection) statement(name string) (*statement, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

func (c *connection) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

func (s *statement) parameterTypes() []types.Type {
	if s.prepared == nil {
		return nil
	}
	return s.prepared.Parameters
}

// returnsRows is false for COPY, whose rows are not a result.
func (s *statement) returnsRows() bool {
	return s.prepared != nil && s.prepared.ReturnsRows && s.prepared.Copy == nil
}

func (c *connection) bind(message *pgproto3.Bind) error {
	s, err := c.statement(message.PreparedStatement)
	if err != nil {
		return err
	}
	if message.DestinationPortal != "" && c.portals[message.DestinationPortal] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", message.DestinationPortal)
	}
	p := &portal{statement: s}
	if p.parameters, err = c.decodeParameters(message, s.parameterTypes()); err != nil {
		return err
	}
	if s.returnsRows() {
		if p.binary, err = binaryFormats(message.ResultFormatCodes, len(s.prepared.Columns)); err != nil {
			return err
		}
	}
	c.portals[message.DestinationPortal] = p
	c.send(&pgproto3.BindComplete{})
	return nil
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
	p := &portal{}
	if message.ObjectType == 'P' {
		p, err = c.portal(message.Name)
	} else if p.statement, err = c.statement(message.Name); err == nil {
		description := &pgproto3.ParameterDescription{}
		for _, t := range p.parameterTypes() {
			description.ParameterOIDs = append(description.ParameterOIDs, t.OID())
		}
		c.send(description)
	}
	if err != nil {
		return err
	}
	if p.returnsRows() {
		c.send(rowDescription(p.prepared.Columns, p.binary))
	} else {
		c.send(&pgproto3.NoData{})
	}
	return nil
}

// executePortal sends up to limit rows, or all if that is not positive.
func (c *connection) executePortal(p *portal, limit int64) (err error) {
	switch {
	case p.prepared == nil:
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.ran && c.session.TransactionStatus() == 'E':
		return engine.ErrTransactionFailed
	case p.ran && !p.returnsRows():
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the portal has already been run")
	case limit > 0 && p.prepared.Subscribes && p.returnsRows():
		return sqlerr.Unsupported("a row limit on SUBSCRIBE").WithHint("Fetch all of its rows: they are sent as they come.")
	case !p.ran:
		r := &results{connection: c, columns: p.prepared.Columns, binary: p.binary, copy: p.prepared.Copy}
		if limit > 0 && p.returnsRows() {
			r.held = &p.rest
		}
		if p.ran = true; p.prepared.Writes {
			// Only what comes next tells whether the write stands alone. The client awaits no answer before it.
			if c.peeked, err = c.receive(); err != nil {
				return err
			}
			_, alone := c.peeked.(*pgproto3.Sync)
			c.session.Group(!alone)
		}
		if p.tag, err = c.execute(p.prepared, p.parameters, r); err != nil {
			p.rest = nil
			return err
		}
		if r.held == nil {
			c.send(&pgproto3.CommandComplete{CommandTag: []byte(p.tag)})
			return nil
		}
	}
	var sent int64
	for ; len(p.rest) > 0 && (limit <= 0 || sent < limit); sent++ {
		length := messageLength(p.rest)
		c.out, p.rest = append(c.out, p.rest[:length]...), p.rest[length:]
	}
	if limit > 0 && sent == limit {
		c.send(&pgproto3.PortalSuspended{})
	} else {
		c.send(&pgproto3.CommandComplete{CommandTag: []byte(withRowCount(p.tag, sent))})
	}
	return nil
}

// withRowCount makes a SELECT's tag count only the rows of the last Execute.
func withRowCount(tag string, rows int64) string {
	if strings.HasPrefix(tag, "SELECT ") {
		return "SELECT " + strconv.FormatInt(rows, 10)
	}
	return tag
}
