// Package porchclient works with a Porch server, which needs no change for it.
//
// Start with [FromKubeconfig] or [New].
//
// A [Client] is a typed client for version v1alpha1 of Porch's API, in one namespace. It turns
// Porch's replies into errors to branch on, notices partial lists, and repeats a request only
// where that cannot do the work twice. On top of it, a [Source] serves the published revisions as
// upstreams, and a [Store] keeps regraft's merges in Porch's drafts. An [Upgrader] joins both to
// the package update/bulk.
//
// Porch does not store the bytes that it is sent: it renders and reformats each write, and keeps
// neither file modes nor binary files. It also ignores the dryRun parameter, so nothing here sends it.
package porchclient
