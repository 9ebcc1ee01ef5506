// Package nocopy converts between bytes and strings without a copy. A file may have many megabytes, and is
// converted each time that it is read, hashed or written.
package nocopy

import "unsafe"

// String returns the bytes as a string. Nothing may write to them afterwards.
func String(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes returns the bytes of a string, for a function that only reads them, as every [io.Writer] does.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
