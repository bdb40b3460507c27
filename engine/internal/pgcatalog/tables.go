package pgcatalog

import "github.com/freshet-db/freshet/sql/catalog"

// lister adds the rows of one relation.
type lister func(s system, add func(Row))

// tables has the relations that can have rows, by schema and name. The others are
// about features that Freshet lacks, and are empty.
var tables = map[string]map[string]lister{
	catalog.PostgresSchema: {
		"pg_am":                           pgAm,
		"pg_attrdef":                      pgAttrdef,
		"pg_attribute":                    pgAttribute,
		"pg_auth_members":                 pgAuthMembers,
		"pg_authid":                       pgAuthid,
		"pg_available_extensions":         pgAvailableExtensions,
		"pg_available_extension_versions": pgAvailableExtensionVersions,
		"pg_cast":                         pgCast,
		"pg_class":                        pgClass,
		"pg_collation":                    pgCollation,
		"pg_constraint":                   pgConstraint,
		"pg_cursors":                      ofSession(Session.Cursors),
		"pg_database":                     pgDatabase,
		"pg_db_role_setting":              pgDBRoleSetting,
		"pg_default_acl":                  pgDefaultACL,
		"pg_depend":                       pgDepend,
		"pg_description":                  pgDescription,
		"pg_enum":                         pgEnum,
		"pg_extension":                    pgExtension,
		"pg_group":                        pgGroup,
		"pg_index":                        pgIndex,
		"pg_indexes":                      pgIndexes,
		"pg_language":                     pgLanguage,
		"pg_matviews":                     pgMatviews,
		"pg_namespace":                    pgNamespace,
		"pg_opclass":                      pgOpclass,
		"pg_operator":                     pgOperator,
		"pg_opfamily":                     pgOpfamily,
		"pg_prepared_statements":          ofSession(Session.PreparedStatements),
		"pg_proc":                         pgProc,
		"pg_rewrite":                      pgRewrite,
		"pg_roles":                        pgRoles,
		"pg_sequence":                     pgSequence,
		"pg_sequences":                    pgSequences,
		"pg_settings":                     ofSession(Session.Settings),
		"pg_shadow":                       pgUser,
		"pg_shdescription":                pgShdescription,
		"pg_stat_activity":                ofSession(Session.Activity),
		"pg_stat_all_indexes":             pgStatIndexes,
		"pg_stat_database":                pgStatDatabase,
		"pg_stat_user_indexes":            pgStatIndexes,
		"pg_stat_all_tables":              pgStatTables,
		"pg_stat_user_tables":             pgStatTables,
		"pg_statio_all_tables":            pgStatTables,
		"pg_statio_user_tables":           pgStatTables,
		"pg_tables":                       pgTables,
		"pg_tablespace":                   pgTablespace,
		"pg_type":                         pgType,
		"pg_user":                         pgUser,
		"pg_views":                        pgViews,
	},
	catalog.InformationSchema: {
		"applicable_roles":                applicableRoles,
		"character_sets":                  characterSets,
		"check_constraints":               checkConstraints,
		"collations":                      collations,
		"column_privileges":               columnPrivileges(true),
		"columns":                         columns,
		"constraint_column_usage":         constraintColumnUsage,
		"constraint_table_usage":          constraintTableUsage,
		"enabled_roles":                   enabledRoles,
		"information_schema_catalog_name": func(_ system, add func(Row)) { add(Row{"catalog_name": catalog.DatabaseName}) },
		"key_column_usage":                keyColumnUsage,
		"parameters":                      parameters,
		"referential_constraints":         referentialConstraints,
		"role_column_grants":              columnPrivileges(false),
		"role_routine_grants":             routinePrivileges(false),
		"role_table_grants":               tablePrivileges(false),
		"role_usage_grants":               usagePrivileges(false),
		"routine_privileges":              routinePrivileges(true),
		"routines":                        routines,
		"schemata":                        schemata,
		"sequences":                       sequences,
		"table_constraints":               tableConstraints,
		"table_privileges":                tablePrivileges(true),
		"tables":                          tableList,
		"usage_privileges":                usagePrivileges(true),
		"view_column_usage":               viewColumnUsage,
		"view_table_usage":                viewTableUsage,
		"views":                           views,
	},
}

func ofSession(rows func(Session) []Row) lister {
	return func(s system, add func(Row)) {
		for _, row := range rows(s.session) {
			add(row)
		}
	}
}
