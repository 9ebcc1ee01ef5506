// Package localdir loads and writes packages that live in directories, and keeps a tree of them as
// a [Store]. Start with [Load] and [Write], and use [Find] to list the packages below a directory.
//
// A write touches only the files that change, and is all or nothing. Each file is replaced in one
// step, so it is there at all times, old or new, and the Kptfile is replaced last. While a write
// lasts, the package holds a few files whose names start with ".regraft-write". If the process
// dies, the next load finds them and undoes the write, or finishes it if someone has since edited a
// new file. If either would lose an edit, the load fails and says what to do. Symlinks inside a
// package are never followed.
package localdir
