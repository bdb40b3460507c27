package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Schema is a table's columns, and how its files name them.
type Schema struct {
	Fields []Field
	// ByID says that files are matched by field id, and not by physical name.
	ByID bool
}

// Field is a column, or a part of a struct.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	// Physical is the name in data files and partition values.
	Physical string
	// ID is the field id, if the schema is ByID.
	ID int32
	// Partition says that the value is in the log, and not in the files.
	Partition bool
	// Rule is the key of any metadata, here or further in, that writers must enforce.
	Rule string `json:"-"`
}

// Type is a Delta type.
type Type struct {
	// Name is that of a primitive type, or decimal, struct, array or map.
	Name             string
	Precision, Scale int32
	// Fields has a struct's fields, an array's element, or a map's key and value.
	Fields []Field
}

const (
	mappingProperty = "delta.columnMapping.mode"
	// maxDecimalDigits is the greatest precision of a decimal.
	maxDecimalDigits = 38
	maxNesting       = 100
)

// The columns that make a table a change log.
const (
	TimeColumn = "_time"
	DiffColumn = "_diff"
)

var ruleKeys = []string{"delta.invariants", "delta.generationExpression", "delta.identity.start"}

// NewSchema reads the schema in a table's metadata. It refuses a table that cannot be read.
func NewSchema(protocol Protocol, metadata Metadata) (*Schema, error) {
	if err := protocol.checkReadable(); err != nil {
		return nil, err
	}
	if provider := metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, sqlerr.Unsupported("a Delta table of %q files", provider)
	}
	var p schemaParser
	if protocol.mapsColumns() {
		switch mode := strings.ToLower(metadata.Configuration[mappingProperty]); mode {
		case "", "none":
		case "name", "id":
			p.mapped, p.byID = true, mode == "id"
		default:
			return nil, sqlerr.Unsupported("the Delta column mapping mode %q", mode)
		}
	}
	var document any
	if err := json.Unmarshal([]byte(metadata.SchemaString), &document); err != nil {
		return nil, badSchema("%v", err)
	}
	root, err := p.parseType(document, 0)
	if err != nil {
		return nil, err
	}
	if root.Name != "struct" {
		return nil, badSchema("it is not a struct")
	}
	for _, name := range metadata.PartitionColumns {
		i := slices.IndexFunc(root.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			return nil, badSchema("it lacks the partition column %q", name)
		}
		root.Fields[i].Partition = true
	}
	return &Schema{Fields: root.Fields, ByID: p.byID}, nil
}

func badSchema(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the Delta table's schema is not valid: "+format, args...)
}

type schemaParser struct{ mapped, byID bool }

// members has the keys of the types that an array and a map are made of.
var members = map[string][]string{"array": {"elementType"}, "map": {"keyType", "valueType"}}

func (p schemaParser) parseType(document any, depth int) (Type, error) {
	if name, ok := document.(string); ok {
		return parsePrimitive(name)
	}
	if depth == maxNesting {
		return Type{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "the Delta table's schema is nested more than %d levels deep", maxNesting)
	}
	object, _ := document.(map[string]any)
	name, _ := object["type"].(string)
	t := Type{Name: name}
	switch fields, hasFields := object["fields"].([]any); {
	case name == "udt":
		return p.parseType(object["sqlType"], depth+1)
	case name == "struct" && hasFields:
		for _, document := range fields {
			field, err := p.parseField(document, depth)
			if err != nil {
				return t, err
			}
			t.Fields = append(t.Fields, field)
		}
	case members[name] == nil:
		return t, badSchema("a type is not a name, a struct, an array or a map")
	}
	for _, key := range members[name] {
		member, err := p.parseType(object[key], depth+1)
		if err != nil {
			return t, err
		}
		t.Fields = append(t.Fields, Field{Type: member, Nullable: object["containsNull"] != false, Rule: member.rule()})
	}
	return t, nil
}

// parsePrimitive takes unknown names too, which matter only to a column that is read.
func parsePrimitive(name string) (Type, error) {
	if name == "struct" || members[name] != nil {
		return Type{}, badSchema("a type is just %q", name)
	}
	if !strings.HasPrefix(name, "decimal") {
		return Type{Name: name}, nil
	}
	t := Type{Name: "decimal", Precision: 10}
	if name != t.Name {
		_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &t.Precision, &t.Scale)
		if err != nil || t.Precision < 1 || t.Precision > maxDecimalDigits || t.Scale < 0 || t.Scale > maxDecimalDigits {
			return t, badSchema("it has the type %q", name)
		}
	}
	return t, nil
}

func (p schemaParser) parseField(document any, depth int) (f Field, err error) {
	object, _ := document.(map[string]any)
	name, named := object["name"].(string)
	if !named {
		return f, badSchema("a field has no name")
	}
	f = Field{Name: name, Physical: name, Nullable: object["nullable"] != false}
	if f.Type, err = p.parseType(object["type"], depth+1); err != nil {
		return f, err
	}
	metadata, _ := object["metadata"].(map[string]any)
	if p.mapped {
		physical, hasName := metadata["delta.columnMapping.physicalName"].(string)
		id, hasID := metadata["delta.columnMapping.id"].(float64)
		if !hasName || p.byID && (!hasID || float64(int32(id)) != id) {
			return f, badSchema("the field %q has no column mapping", name)
		}
		if f.Physical = physical; p.byID {
			f.ID = int32(id)
		}
	}
	f.Rule = f.Type.rule()
	for _, key := range ruleKeys {
		if metadata[key] != nil {
			f.Rule = key
		}
	}
	changes, _ := metadata["delta.typeChanges"].([]any)
	return f, checkTypeChanges(name, changes)
}

func checkTypeChanges(field string, changes []any) error {
	for _, document := range changes {
		change, _ := document.(map[string]any)
		fromName, _ := change["fromType"].(string)
		toName, _ := change["toType"].(string)
		from, fromErr := parsePrimitive(fromName)
		to, toErr := parsePrimitive(toName)
		if cmp.Or(fromErr, toErr) != nil || !to.Holds(from) {
			return sqlerr.Unsupported("the change of the Delta field %q from %q to %q", field, fromName, toName)
		}
	}
	return nil
}

func (t Type) rule() (key string) {
	for _, field := range t.Fields {
		key = cmp.Or(key, field.Rule)
	}
	return key
}

func (t Type) contains(name string) bool {
	return t.Name == name || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.contains(name) })
}

// String returns the type as Spark spells it.
func (t Type) String() string {
	if t.Name == "decimal" {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	if len(t.Fields) == 0 {
		return t.Name
	}
	parts := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		if parts[i] = field.Type.String(); t.Name == "struct" {
			parts[i] = field.Name + ":" + parts[i]
		}
	}
	return t.Name + "<" + strings.Join(parts, ",") + ">"
}

// EncodeSchema returns the schemaString of fields that are primitive, or arrays of such.
func EncodeSchema(fields []Field) string {
	type field struct {
		Name     string   `json:"name"`
		Type     any      `json:"type"`
		Nullable bool     `json:"nullable"`
		Metadata struct{} `json:"metadata"`
	}
	encoded := make([]field, len(fields))
	for i, f := range fields {
		encoded[i] = field{Name: f.Name, Type: f.Type.String(), Nullable: f.Nullable}
		if f.Type.Name == "array" {
			encoded[i].Type = map[string]any{"type": "array", "elementType": f.Type.Fields[0].Type.String(), "containsNull": true}
		}
	}
	list, _ := json.Marshal(encoded) // Strings and booleans always encode.
	return `{"type":"struct","fields":` + string(list) + `}`
}
