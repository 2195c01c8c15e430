// Package schema holds the numbered SQL migrations, which are the only DDL. A released one is never edited.
package schema

import "embed"

// Migrations are goose files, applied in order by the store.
//
//go:embed *.sql
var Migrations embed.FS
