package catalog

// VectorExtension is pgvector's name for itself. Its type and functions are built
// in, and are also found in PublicSchema, where its clients expect them.
const VectorExtension = "vector"
