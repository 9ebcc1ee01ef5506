// Package compat has no code of its own. Its tests open what the first release stored, through the
// public API alone. See testdata/README.md.
package compat
