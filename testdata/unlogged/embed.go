// Package unlogged holds the case of a project that logs nothing, for tests.
package unlogged

import "embed"

// Files are the export and its expected jobs.
//
//go:embed export expected-jobs.json
var Files embed.FS
