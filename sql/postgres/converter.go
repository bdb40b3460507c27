package postgres

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// converter turns the grammar's tree into ours. It keeps the first error and
// goes on, so its results mean nothing once err is set.
type converter struct {
	// base is the offset in the whole text of what the grammar was given.
	base int
	// start is the position of the statement, for nodes that have none.
	start int
	err   *sqlerr.Error
}

// nowhere is the location of a node that has none.
const nowhere = -1

func (c *converter) at(location int32) ast.At {
	if location < 0 {
		return ast.At(c.start)
	}
	return ast.At(c.base + int(location) + 1)
}

func (c *converter) fail(location int32, err *sqlerr.Error) {
	if c.err == nil {
		c.err = err.At(c.at(location).Position())
	}
}

func (c *converter) refuse(location int32, construct string) {
	c.fail(location, sqlerr.Unsupported("%s", construct))
}

func (c *converter) refuseIf(present bool, location int32, construct string) {
	if present {
		c.refuse(location, construct)
	}
}

// refuseNode refuses a kind of node that has no counterpart in our tree.
func (c *converter) refuseNode(node *pg.Node) {
	wrapper := node.ProtoReflect()
	field := wrapper.WhichOneof(wrapper.Descriptor().Oneofs().Get(0))
	if field == nil {
		c.refuse(nowhere, "an empty expression")
		return
	}
	message, location := wrapper.Get(field).Message(), int32(nowhere)
	if place := message.Descriptor().Fields().ByName("location"); place != nil {
		location = int32(message.Get(place).Int())
	}
	name := string(message.Descriptor().Name())
	if construct, ok := constructs[name]; ok {
		name = construct
	} else if strings.HasPrefix(name, "Json") {
		name = "SQL/JSON syntax"
	}
	c.refuse(location, name)
}

// constructs names, as users know them, the nodes that are refused whole.
var constructs = map[string]string{
	"CurrentOfExpr":    "WHERE CURRENT OF",
	"MergeSupportFunc": "MERGE_ACTION",
	"RangeTableFunc":   "XMLTABLE",
	"RangeTableSample": "TABLESAMPLE",
	"TableLikeClause":  "LIKE in a column list",
	"XmlExpr":          "XML syntax",
	"XmlSerialize":     "XMLSERIALIZE",
}

// each converts every node of a list.
func each[T any](nodes []*pg.Node, convert func(*pg.Node) T) []T {
	if len(nodes) == 0 {
		return nil
	}
	result := make([]T, len(nodes))
	for i, node := range nodes {
		result[i] = convert(node)
	}
	return result
}

func stringOf(node *pg.Node) string { return node.GetString_().GetSval() }

func (c *converter) name(relation *pg.RangeVar) ast.Name {
	c.refuseIf(relation.Catalogname != "" && relation.Catalogname != ast.DatabaseName, relation.Location, otherDatabase)
	c.refuseIf(relation.Relpersistence == "t", relation.Location, "TEMPORARY")
	c.refuseIf(relation.Relpersistence == "u", relation.Location, "UNLOGGED")
	// Nothing inherits, so a name means the same with ONLY as without.
	return ast.Name{Schema: relation.Schemaname, Name: relation.Relname, Position: c.at(relation.Location).Position()}
}

const otherDatabase = "a name qualified by another database"

// qualified splits a dotted name of one or two parts, which may follow that of the database.
func (c *converter) qualified(parts []*pg.Node, location int32) (schema, name string) {
	if len(parts) == 3 && stringOf(parts[0]) == ast.DatabaseName {
		parts = parts[1:]
	}
	c.refuseIf(len(parts) > 2, location, otherDatabase)
	if len(parts) > 1 {
		schema = stringOf(parts[0])
	}
	return schema, stringOf(parts[len(parts)-1])
}

// builtIn returns the name of an operator or collation, all of which are in pg_catalog.
func (c *converter) builtIn(parts []*pg.Node, location int32) string {
	schema, name := c.qualified(parts, location)
	// Dumps name pgvector's operators and operator classes by its schema.
	ofVectors := schema == "public" && (slices.Contains([]string{"<->", "<#>", "<=>", "<+>"}, name) || strings.HasPrefix(name, "vector_"))
	c.refuseIf(schema != "" && schema != "pg_catalog" && !ofVectors, location, "an operator or collation outside pg_catalog")
	return name
}

func (c *converter) option(node *pg.Node) ast.Option {
	element := node.GetDefElem()
	option := ast.Option{Identifier: ast.Identifier{At: c.at(element.Location), Name: element.Defname}}
	if element.Defnamespace != "" {
		option.Name = element.Defnamespace + "." + option.Name
	}
	switch value := element.Arg.GetNode().(type) {
	case nil:
		option.Bare = true
	case *pg.Node_String_:
		option.Value = value.String_.Sval
	case *pg.Node_Integer:
		option.Value = strconv.Itoa(int(value.Integer.Ival))
	case *pg.Node_Float:
		option.Value = value.Float.Fval
	case *pg.Node_Boolean:
		option.Value = strconv.FormatBool(value.Boolean.Boolval)
	case *pg.Node_TypeName:
		option.Value = strings.Join(each(value.TypeName.Names, stringOf), ".")
	case *pg.Node_AStar:
		option.Value = "*"
	case *pg.Node_List:
		option.Columns = each(value.List.Items, stringOf)
	default:
		c.refuse(element.Location, "option "+strings.ToUpper(option.Name))
	}
	return option
}
