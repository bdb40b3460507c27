package engine

import (
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const maxSecretFile = 1 << 20

// engineOptions are read when a definition is loaded, when a secret may not be there.
var engineOptions = []string{"mode", "commit_interval", "on_error", "append_only", "keep", "snapshot"}

// secretOptions has the secret behind each option of a connector that was given
// one. Their values are read whenever it connects, and are never stored with it.
type secretOptions map[string]catalog.ID

// revealed is the values of secretOptions.
type revealed map[string]string

func (o secretOptions) reveal(cat *catalog.Catalog) (revealed, error) {
	values := revealed{}
	for option, id := range o {
		if slices.Contains(engineOptions, option) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %s cannot be a secret", option).WithHint("Give its value.")
		}
		secret := cat.ByID(id)
		if secret == nil {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "the secret of option %s has been dropped", option)
		}
		var err error
		if values[option], err = readSecret(secret); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// revealFor is reveal for an object, whose owner must still be allowed to use them.
func (o secretOptions) revealFor(cat *catalog.Catalog, user catalog.ID) (revealed, error) {
	for _, id := range o {
		if err := cat.Check(catalog.Need{Via: user, Object: id, Privileges: catalog.Usage}); err != nil {
			return nil, err
		}
	}
	return o.reveal(cat)
}

func readSecret(secret *catalog.Object) (string, error) {
	switch from := secret.Secret; from.From {
	case ast.FromEnv:
		value, set := os.LookupEnv(from.Text)
		if !set {
			return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "secret %q is the variable %s, which the server does not have", secret.Name, from.Text).
				WithHint("Start the server with it, or use ALTER SECRET.")
		}
		return value, nil
	case ast.FromFile:
		value, err := readSecretFile(from.Text)
		if err != nil {
			return "", sqlerr.New(sqlerr.UndefinedFile, "cannot read secret %q: %v", secret.Name, err)
		}
		return value, nil
	default:
		return from.Text, nil
	}
}

// readSecretFile leaves out the newline that editors add.
func readSecretFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSecretFile {
		return "", sqlerr.New(sqlerr.UndefinedFile, "%s is not a plain file of at most %d MiB", path, maxSecretFile>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSecretFile))
	return strings.TrimSuffix(strings.TrimSuffix(string(content), "\n"), "\r"), err
}

// into returns a connector's options with the values among them.
func (r revealed) into(options map[string]string) map[string]string {
	options = cloneOptions(options)
	maps.Copy(options, r)
	return options
}

// removeFrom takes the values back out of options.
func (r revealed) removeFrom(options map[string]string) {
	for option := range r {
		delete(options, option)
	}
}

// conceal masks the values, and any password inside a URL, in an error that may be nil.
func (r revealed) conceal(err error) error {
	return credential.ConcealError(err, slices.Collect(maps.Values(r))...)
}

// connectorOptions are all that a source or a sink has.
type connectorOptions struct {
	values  map[string]string
	secrets secretOptions
}

// describe returns the WITH clause, after a space, as it may be shown.
func (o connectorOptions) describe(cat *catalog.Catalog) string {
	var options []string
	for _, name := range slices.Sorted(maps.Keys(o.values)) {
		options = append(options, quoteName(name)+" = "+quoteText(credential.ConcealOption(name, o.values[name])))
	}
	for _, name := range slices.Sorted(maps.Keys(o.secrets)) {
		if secret := cat.ByID(o.secrets[name]); secret != nil {
			options = append(options, quoteName(name)+" = SECRET "+quoteName(secret.Schema)+"."+quoteName(secret.Name))
		}
	}
	if len(options) == 0 {
		return ""
	}
	return " WITH (" + strings.Join(options, ", ") + ")"
}

// revealOptions reads the connector's secrets afresh, for one run or attempt, and returns all its options.
func (c *connector) revealOptions(cat *catalog.Catalog) (map[string]string, revealed, error) {
	options := c.currentOptions()
	values, err := options.secrets.revealFor(cat, c.object.ID)
	return values.into(options.values), values, err
}

// restartUsersOf makes the connectors that use a secret connect again. It waits for none of them.
func (e *Engine) restartUsersOf(cat *catalog.Catalog, secret *catalog.Object) {
	for _, user := range cat.Dependents(secret.ID) {
		if s := e.source(user.ID); s != nil {
			s.restart()
		} else if s := e.sink(user.ID); s != nil {
			s.restart()
		} else if s := e.service(user.ID); s != nil {
			s.restart()
		}
	}
}

// restart starts a connector again if it is running or has failed.
func (c *connector) restart() {
	failed := false
	c.update(func() {
		failed, c.failure, c.trouble = c.failure != nil, nil, nil
		if c.restarting = c.running; c.running {
			c.cancel()
		}
	})
	if failed {
		c.start()
	}
}
