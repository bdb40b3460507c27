package planner

import (
	"path/filepath"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

func (d *definer) setSecret(s *ast.SetSecret) {
	value := &catalog.SecretValue{From: s.From, Text: s.Given}
	if s.From != ast.FromValue {
		d.requireConnectors("create a secret FROM ENV or FROM FILE")
	}
	if s.From == ast.FromFile && !filepath.IsAbs(s.Given) {
		value.Text = filepath.Join(d.options.BaseDir, s.Given)
	}
	if !s.Alter {
		secret := d.create(s.Create, catalog.Secret, nil).Object
		secret.Secret = value
		d.addNamed(s.Create, secret)
		return
	}
	d.Tag = "ALTER SECRET"
	if secret := d.findNamed("secret", ast.Named{Name: s.Name}); secret != nil {
		d.RequireOwner(secret)
		d.edit(secret.ID, func(secret *catalog.Object) { secret.Secret, secret.Statement = value, s })
	}
}
