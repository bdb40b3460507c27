package pgcatalog

import (
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	vectorExtensionOID uint32 = 8012
	// vectorVersion is that of the pgvector whose behaviour is followed.
	vectorVersion = "0.8.1"
	vectorComment = "the type vector and its operators, as in pgvector"
)

// vectorTypes are the members of the extension.
var vectorTypes = []uint32{types.Of(types.Embedding).OID(), types.ArrayOf(types.Of(types.Embedding)).OID()}

func pgExtension(_ system, add func(Row)) {
	add(Row{"oid": extensionOID, "extname": catalog.SystemSchema, "extowner": superuserOID, "extnamespace": systemSchemaOID, "extversion": "1"})
	add(Row{"oid": vectorExtensionOID, "extname": catalog.VectorExtension, "extowner": superuserOID, "extnamespace": OID(catalog.PublicSchemaID), "extversion": vectorVersion})
}

func pgAvailableExtensions(_ system, add func(Row)) {
	add(Row{"name": catalog.VectorExtension, "default_version": vectorVersion, "installed_version": vectorVersion, "comment": vectorComment})
}

func pgAvailableExtensionVersions(_ system, add func(Row)) {
	add(Row{"name": catalog.VectorExtension, "version": vectorVersion, "installed": true, "superuser": false, "trusted": true, "relocatable": false, "comment": vectorComment})
}
