// Package bulk upgrades a fleet of packages: plan, decide once, roll out in waves, approve, undo.
//
// An [Upgrade] says what is wanted, and a [Fleet] carries it out on any [update.Store]. Nothing is
// kept between calls but what the store holds, so each call can be repeated, run beside another,
// or follow a crash.
//
// Start with [Parse], which reads an upgrade, and [New]. Then call [Fleet.Plan], [Fleet.Apply] and
// [Fleet.Approve] in that order.
package bulk
