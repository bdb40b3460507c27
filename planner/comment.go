package planner

import (
	"maps"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

func (d *definer) comment(s *ast.Comment) {
	if d.Tag = "COMMENT"; s.Kind == "extension" {
		// A dump gives an extension the comment that it comes with.
		d.requireExtension(s.Name.Name)
		d.Notices = append(d.Notices, notice(`extension "%s" is built in and takes no comment, skipping`, s.Name.Name))
		return
	}
	if s.Kind != "" {
		if object, err := d.find(catalog.Kind(s.Kind), s.Name, s.Signature); err != nil {
			d.Fail(0, err)
		} else {
			d.RequireOwner(object)
			d.setComment(object.ID, "", s.Comment)
		}
		return
	}
	relation := d.ownRelation(s.Name)
	if relation == nil {
		return
	}
	if d.RequireOwner(relation); s.Constraint == "" {
		d.Ordinal(relation, ast.Identifier{Name: s.Column})
		d.setComment(relation.ID, s.Column, s.Comment)
		return
	}
	switch constraint := d.existingConstraint(relation, s.Constraint, `constraint "%s" for table "%s" does not exist`); constraint {
	case nil:
	case relation:
		d.annotate(relation.ID, func(table *catalog.Object) { table.KeyComment = s.Comment })
	default:
		d.setComment(constraint.ID, "", s.Comment)
	}
}

// setComment sets or, if it is empty, removes the comment on a column, or on the object if none is named.
func (d *definer) setComment(id catalog.ID, column, comment string) {
	if d.cat().ByID(id).Comments[column] == comment {
		return
	}
	d.annotate(id, func(object *catalog.Object) {
		comments := map[string]string{}
		maps.Copy(comments, object.Comments)
		if comments[column] = comment; comment == "" {
			delete(comments, column)
		}
		object.Comments = comments
	})
}
