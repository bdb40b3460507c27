package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// alterable is what ALTER does differently for a source and for a sink.
type alterable interface {
	// act is PAUSE, RESUME or RESYNC.
	act(x *execution, action ast.ConnectorAction) error
	// checkOptions takes all the options as they would be, with secrets revealed. Only a source may ask for a resync.
	checkOptions(ctx context.Context, options map[string]string, changed []string) (resync bool, err error)
	awaitResync(ctx context.Context) error
}

func (x *execution) runAlterConnector(command *ast.AlterConnector) (string, error) {
	tag := "ALTER " + strings.ToUpper(string(command.Kind))
	if err := cmp.Or(x.checkNoTransaction(tag), x.checkWritable(tag)); err != nil {
		return "", err
	}
	object, err := x.find(x.catalog, command.Kind, command.Name)
	if err != nil {
		return "", err
	}
	var c *connector
	var a alterable
	if s := x.engine.source(object.ID); s != nil {
		c, a = &s.connector, s
	} else if s := x.engine.sink(object.ID); s != nil {
		c, a = &s.connector, s
	} else {
		return "", errStalePlan
	}
	c.control.Lock()
	resync, err := x.alterConnector(command, c, a)
	if c.control.Unlock(); err != nil || !resync || x.engine.options.Inert {
		return tag, err
	}
	if err := a.awaitResync(x.ctx); err != nil {
		cause := sqlerr.From(err)
		x.notify(Warning, sqlerr.New(sqlerr.Warning, "the fresh snapshot is still to come: %s", cause.Message).WithHint("%s", cause.Hint))
	}
	return tag, nil
}

func (x *execution) alterConnector(command *ast.AlterConnector, c *connector, a alterable) (resync bool, err error) {
	if command.Action != ast.SetOptions {
		return command.Action == ast.Resync, a.act(x, command.Action)
	}
	next, changed, err := x.withOptions(c.currentOptions(), command.Options)
	if err != nil {
		return false, err
	}
	values, err := next.secrets.reveal(x.catalog)
	if err != nil {
		return false, err
	}
	if resync, err = a.checkOptions(x.ctx, values.into(next.values), changed); err != nil {
		return false, values.conceal(err)
	}
	return resync, c.whileStopped(func() error {
		if resync {
			return a.(*source).saveResync(x.ctx, func(ep *epoch) error { return c.setOptions(ep, next) })
		}
		return x.engine.submit(x.ctx, func(ep *epoch) error { return c.setOptions(ep, next) })
	})
}

// withOptions returns a connector's options with some set anew, and the names of those.
func (x *execution) withOptions(old connectorOptions, set []ast.Option) (next connectorOptions, changed []string, err error) {
	if !x.catalog.Inherits(x.userID(), catalog.CreateConnectorID) {
		return next, nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set a connector's options").
			WithHint("A superuser can allow that with GRANT pg_create_connector TO the role.")
	}
	next = connectorOptions{cloneOptions(old.values), secretOptions{}}
	maps.Copy(next.secrets, old.secrets)
	for _, option := range set {
		if slices.Contains(changed, option.Name) {
			return next, nil, sqlerr.New(sqlerr.SyntaxError, "option %s is given more than once", option.Name)
		}
		changed = append(changed, option.Name)
		delete(next.values, option.Name)
		delete(next.secrets, option.Name)
		switch {
		case option.Bare:
			next.values[option.Name] = "true"
		case option.Secret == nil:
			next.values[option.Name] = option.Value
		default:
			secret, err := x.find(x.catalog, "secret", *option.Secret)
			if err != nil {
				return next, nil, err
			}
			next.secrets[option.Name] = secret.ID
		}
	}
	// Another option may send a secret elsewhere, so those that stay are checked too.
	for _, id := range next.secrets {
		if err := x.catalog.Check(catalog.Need{Role: x.userID(), Object: id, Privileges: catalog.Usage}); err != nil {
			return next, nil, err
		}
	}
	return next, changed, nil
}

// setOptions makes the connector's stored statement the one that would create it with these options.
func (c *connector) setOptions(ep *epoch, next connectorOptions) error {
	if err := ep.requireUnused(); err != nil {
		return err
	}
	object := ep.catalog.ByID(c.object.ID)
	if object == nil {
		return droppedError(c.object)
	}
	object = object.Copy()
	object.Names = slices.DeleteFunc(object.Names, func(b catalog.Binding) bool { return b.Namespace == catalog.Secrets })
	object.DependsOn = slices.DeleteFunc(object.DependsOn, func(id catalog.ID) bool { return ep.catalog.ByID(id).Kind == catalog.Secret })
	for _, id := range slices.Compact(slices.Sorted(maps.Values(next.secrets))) {
		secret := ep.catalog.ByID(id)
		if secret == nil {
			return errStalePlan
		}
		object.DependsOn = append(object.DependsOn, id)
		object.Names = append(object.Names, catalog.Binding{Namespace: catalog.Secrets, Schema: secret.Schema, Name: secret.Name, Qualified: true, Object: id})
	}
	statements, err := postgres.Parse(postgres.WithoutOptions(object.Statement.Text()) + next.describe(ep.catalog))
	if err != nil {
		return err
	}
	object.Statement, c.engine.sequencer.records[object.ID].Connector.Options = statements[0], next.values
	ep.catalog, ep.sealed = ep.catalog.With(object), true
	c.engine.putRecords(ep, []*catalog.Object{object})
	ep.then(func() { c.update(func() { c.options = next }) })
	return nil
}

// checkAlterable fails if one of the changed options is fixed, or is the connector's own and it can alter none.
func checkAlterable(changed, fixed, engines []string, alters bool) error {
	for _, name := range changed {
		if slices.Contains(fixed, name) || !alters && !slices.Contains(engines, name) {
			return sqlerr.FixedOption(name)
		}
	}
	return nil
}

func (s *source) checkOptions(ctx context.Context, options map[string]string, changed []string) (resync bool, err error) {
	alterer, alters := s.kind.(sources.Alterer)
	if err := checkAlterable(changed, []string{"mode", "append_only", "keep", "lateness", "time_column"}, sources.SettingNames(), alters); err != nil {
		return false, err
	}
	if _, err := sources.ParseSettings(options, false); err != nil || !alters {
		return false, err
	}
	def := s.def
	def.Options = options
	return alterer.Alter(ctx, def, changed)
}

func (s *source) act(x *execution, action ast.ConnectorAction) error {
	if s.currentProgress().Restored != 0 && action != ast.Pause {
		return s.tryRestored(x, action == ast.Resync)
	}
	return s.whileStopped(func() error {
		if action == ast.Resync {
			return s.saveResync(x.ctx, nil)
		}
		return s.savePaused(action == ast.Pause)
	})
}

// saveResync has a stopped source start from a fresh snapshot. It does also, which may be nil, in the same epoch.
func (s *source) saveResync(_ context.Context, also func(*epoch) error) error {
	if _, resyncs := s.kind.(sources.Resyncer); !resyncs {
		return sqlerr.Unsupported("RESYNC of a %s source", strings.ToUpper(s.def.Kind)).WithHint("It has no upstream that could be read again.")
	}
	if s.settings.Unstored && s.currentProgress().RowsRead > 0 {
		return unstoredError(s).WithDetail("A fresh snapshot would have to be compared with them.").WithHint("Create the source and its views again.")
	}
	return s.commit(func(ep *epoch, progress *sourceProgress) error {
		if progress.Final && s.engine.graph.ReliesOnEnd(plan.ID(s.object.ID)) {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "source %q has ended, and a view that joins it keeps no rows of the other side", s.object.Name).
				WithHint("Create the source without append_only if it is to be read again.")
		}
		if progress.Resync = true; also != nil {
			if err := also(ep); err != nil {
				return err
			}
		}
		ep.then(func() { s.update(func() { s.finished = false }) })
		return nil
	})
}

func (s *source) awaitResync(ctx context.Context) error { return s.awaitLook(ctx, s.requestLook()) }

func (s *sink) checkOptions(ctx context.Context, options map[string]string, changed []string) (resync bool, err error) {
	alterer, alters := s.kind.(sinks.Alterer)
	if err := checkAlterable(changed, []string{"snapshot", "if_exists"}, []string{"commit_interval"}, alters); err != nil {
		return false, err
	}
	if _, err := commitInterval(options); err != nil || !alters {
		return false, err
	}
	def := s.def
	def.Options = options
	return false, alterer.Alter(ctx, def, changed)
}

func (s *sink) act(x *execution, action ast.ConnectorAction) error {
	return s.whileStopped(func() error {
		progress := s.currentProgress()
		switch action {
		case ast.Resync:
			return s.resync(x)
		case ast.Resume:
			if err := s.checkResumable(x.ctx); err != nil {
				return err
			}
			progress.Restored = 0
		}
		progress.Paused = action == ast.Pause
		return s.save(progress)
	})
}

func (s *sink) awaitResync(ctx context.Context) error {
	if s.engine.restingGate() == gateShut {
		return nil
	}
	return s.engine.awaitSinks(ctx, []*sink{s}, s.engine.epoch.Load())
}
