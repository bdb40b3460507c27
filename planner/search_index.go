package planner

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions/distance"
	"github.com/freshet-db/freshet/sql/functions/terms"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var vectorClasses = map[string]distance.Metric{
	"vector_l2_ops": distance.Euclidean, "vector_ip_ops": distance.NegatedProduct,
	"vector_cosine_ops": distance.Angular, "vector_l1_ops": distance.Taxicab,
}

// VectorClasses returns the names of the operator classes of an hnsw index, in order.
func VectorClasses() []string { return slices.Sorted(maps.Keys(vectorClasses)) }

// searchMethod returns how an index with a key of some type ranks rows, or nil if it does not.
func (p *planner) searchMethod(s *ast.CreateIndex, key types.Type) *plan.SearchMethod {
	if s.Method == "" {
		return nil
	}
	if s.Unique {
		p.Failf(0, sqlerr.FeatureNotSupported, `access method "%s" does not support unique indexes`, s.Method)
	}
	if len(s.Key) > 1 {
		p.Failf(0, sqlerr.FeatureNotSupported, `access method "%s" does not support multicolumn indexes`, s.Method)
	}
	if p.optionsByName(s.Options); s.Method == ast.BM25 {
		return p.textMethod(s, key)
	}
	return p.vectorMethod(s, key)
}

func (p *planner) vectorMethod(s *ast.CreateIndex, key types.Type) *plan.SearchMethod {
	method := &plan.SearchMethod{Metric: vectorClasses[s.Class], Links: 16}
	hint := "Name one after the column: " + strings.Join(VectorClasses(), ", ") + "."
	switch {
	case s.Class == "":
		p.Fail(0, sqlerr.New(sqlerr.UndefinedObject, `data type %s has no default operator class for access method "hnsw"`, key.Plain()).WithHint("%s", hint))
	case method.Metric == "":
		p.Fail(0, sqlerr.New(sqlerr.UndefinedObject, `operator class "%s" does not exist for access method "hnsw"`, s.Class).WithHint("%s", hint))
	case key.Kind != types.Embedding:
		p.Failf(0, sqlerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, s.Class, key.Plain())
	case !key.Limited:
		p.Fail(0, sqlerr.New(sqlerr.InvalidParameterValue, "column does not have dimensions").WithHint("Declare them, as in vector(384), or index a cast to that."))
	}
	for _, option := range s.Options {
		switch option.Name {
		case "m":
			method.Links = int(p.numberWithin(option, 2, 100, true))
		case "ef_construction":
			method.BuildBreadth = int(p.numberWithin(option, 4, 1000, true))
		default:
			p.unknownOption(option, "an index USING hnsw", "m", "ef_construction")
		}
	}
	if method.BuildBreadth = cmp.Or(method.BuildBreadth, max(64, 2*method.Links)); method.BuildBreadth < 2*method.Links {
		p.Failf(0, sqlerr.InvalidParameterValue, "ef_construction must be greater than or equal to 2 * m")
	}
	return method
}

func (p *planner) textMethod(s *ast.CreateIndex, key types.Type) *plan.SearchMethod {
	method := &plan.SearchMethod{Language: terms.DefaultLanguage, K1: 1.2, B: 0.75}
	if s.Class != "" {
		p.Fail(0, sqlerr.New(sqlerr.UndefinedObject, `operator class "%s" does not exist for access method "bm25"`, s.Class).WithHint("Leave it out."))
	}
	if key.Kind != types.Text && key.Kind != types.Varchar {
		p.Fail(0, sqlerr.New(sqlerr.DatatypeMismatch, `access method "bm25" does not accept data type %s`, key.Plain()).WithHint("Index a cast to text."))
	}
	for _, option := range s.Options {
		switch option.Name {
		case "language":
			if _, known := terms.LanguageOf(option.Value); !known {
				p.Fail(option.Position(), sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for option "language": "%s"`, option.Value).
					WithHint("The languages are: %s.", strings.Join(terms.Languages(), ", ")))
			}
			method.Language = strings.ToLower(option.Value)
		case "k1":
			method.K1 = p.numberWithin(option, 0, 100, false)
		case "b":
			method.B = p.numberWithin(option, 0, 1, false)
		default:
			p.unknownOption(option, "an index USING bm25", "language", "k1", "b")
		}
	}
	return method
}

func (p *planner) numberWithin(option ast.Option, least, most float64, whole bool) float64 {
	value, err := strconv.ParseFloat(option.Value, 64)
	switch {
	case err != nil || whole && value != float64(int64(value)):
		p.Failf(option.Position(), sqlerr.InvalidParameterValue, `invalid value for option "%s": "%s"`, option.Name, option.Value)
	case !(value >= least && value <= most):
		p.Fail(option.Position(), sqlerr.New(sqlerr.InvalidParameterValue, `value %s out of bounds for option "%s"`, option.Value, option.Name).
			WithDetail(`Valid values are between "%v" and "%v".`, least, most))
	}
	return value
}
