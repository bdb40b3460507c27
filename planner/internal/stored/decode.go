package stored

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Decode is the inverse of Encode. It asks supplied for each supplied function, by name.
func Decode(encoded []byte, supplied func(name string) *functions.Function) (root plan.Node, exprs []plan.Expr, err error) {
	stored, err := parse(encoded)
	if err != nil {
		return nil, nil, err
	}
	var d decoder
	for _, name := range stored.Types {
		t, known := types.DecodeType(name)
		if !known {
			return nil, nil, unknown("the type %s", name)
		}
		d.types = append(d.types, reflect.ValueOf(t))
	}
	for _, ref := range stored.Functions {
		f, err := ref.Resolve(supplied)
		if err != nil {
			return nil, nil, err
		}
		d.functions = append(d.functions, reflect.ValueOf(f))
	}
	for _, part := range stored.Parts {
		if err := d.addPart(part); err != nil {
			return nil, nil, err
		}
	}
	if err := d.set(reflect.ValueOf(&root).Elem(), stored.Root); err != nil {
		return nil, nil, err
	}
	if err := d.set(reflect.ValueOf(&exprs).Elem(), stored.Exprs); err != nil {
		return nil, nil, err
	}
	return root, exprs, nil
}

func parse(encoded []byte) (stored document, _ error) {
	// The version comes first, since another one may have any other shape.
	var head struct{ Version int }
	switch err := json.Unmarshal(encoded, &head); {
	case err != nil:
		return stored, damaged("%v", err)
	case head.Version < 1:
		return stored, damaged("it has no version")
	case head.Version > version:
		return stored, unknown("format version %d", head.Version)
	}
	reader := json.NewDecoder(bytes.NewReader(encoded))
	reader.UseNumber()
	reader.DisallowUnknownFields()
	if err := reader.Decode(&stored); err != nil {
		// Package json has no type for this error.
		if name, isField := strings.CutPrefix(err.Error(), "json: unknown field "); isField {
			return stored, unknown("the field %s", name)
		}
		return stored, damaged("%v", err)
	}
	return stored, nil
}

func unknown(format string, args ...any) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "stored plan has "+format+", which this version of Freshet does not know", args...).
		WithHint("Open the data directory with the version that wrote it, or a later one.")
}

func damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "stored plan is damaged: "+format, args...)
}

// decoder has what has been read of a document's lists.
type decoder struct{ types, functions, parts []reflect.Value }

func (d *decoder) addPart(stored map[string]any) error {
	if len(stored) != 1 {
		return damaged("part %d has %d names", len(d.parts), len(stored))
	}
	for name, fields := range stored {
		if partTypes[name] == nil {
			return unknown("the node or expression %q", name)
		}
		part := reflect.New(partTypes[name])
		if err := d.set(part.Elem(), fields); err != nil {
			return err
		}
		d.parts = append(d.parts, part)
	}
	return nil
}

// set gives v, which is zero, a value that package json has read.
func (d *decoder) set(v reflect.Value, stored any) error {
	switch kind := v.Kind(); {
	case stored == nil && (kind == reflect.Interface || kind == reflect.Pointer || kind == reflect.Slice):
		return nil
	case v.Type() == sqlType:
		return setListed(v, stored, d.types)
	case v.Type() == functionType:
		return setListed(v, stored, d.functions)
	case kind == reflect.Interface, kind == reflect.Pointer:
		return setListed(v, stored, d.parts)
	case kind == reflect.Struct:
		return d.setFields(v, stored)
	case kind == reflect.Slice:
		return d.setItems(v, stored)
	case kind == reflect.String:
		return setString(v, stored)
	}
	return setScalar(v, stored)
}

func misfit(v reflect.Value, stored any) error {
	text, _ := json.Marshal(stored) // It was read from JSON.
	return damaged("%.40s is no %s", text, v.Type())
}

func setListed(v reflect.Value, stored any, list []reflect.Value) error {
	number, _ := stored.(json.Number)
	position, err := strconv.Atoi(string(number))
	if err != nil || position < 0 || position >= len(list) || !list[position].Type().AssignableTo(v.Type()) {
		return misfit(v, stored)
	}
	v.Set(list[position])
	return nil
}

func (d *decoder) setFields(v reflect.Value, stored any) error {
	fields, ok := stored.(map[string]any)
	if !ok {
		return misfit(v, stored)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, found := v.Type().FieldByName(name)
		if promoted := len(field.Index) > 1; !found || promoted || !field.IsExported() {
			return unknown("the field %s.%s", v.Type().Name(), name)
		}
		if err := d.set(v.FieldByIndex(field.Index), fields[name]); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) setItems(v reflect.Value, stored any) error {
	items, ok := stored.([]any)
	if !ok {
		return misfit(v, stored)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.set(v.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}

func setString(v reflect.Value, stored any) error {
	if text, ok := stored.(string); ok {
		v.SetString(text)
		return nil
	}
	wrapper, _ := stored.(map[string]any)
	text, ok := wrapper[base64Key].(string)
	raw, err := base64.StdEncoding.DecodeString(text)
	if !ok || len(wrapper) != 1 || err != nil {
		return misfit(v, stored)
	}
	v.SetString(string(raw))
	return nil
}

func setScalar(v reflect.Value, stored any) error {
	number, _ := stored.(json.Number)
	switch truth, isBool := stored.(bool); {
	case isBool && v.Kind() == reflect.Bool:
		v.SetBool(truth)
		return nil
	case v.CanInt():
		if n, err := strconv.ParseInt(string(number), 10, v.Type().Bits()); err == nil {
			v.SetInt(n)
			return nil
		}
	case v.CanUint():
		if n, err := strconv.ParseUint(string(number), 10, v.Type().Bits()); err == nil {
			if v.SetUint(n); !isKnown(v) {
				return unknown("the %s %d", v.Type().Name(), n)
			}
			return nil
		}
	}
	return misfit(v, stored)
}
