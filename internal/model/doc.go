// Package model answers the questions that merging, rendering, replay and reports have in common:
//
//   - which resources a file holds: [Read], [File], [Resource]
//   - which resource of one package is which of another: [MatchResources], [MatchRendered], [Matcher]
//   - which item of one list is which of another: [AlignItems], [MatchItems]
//   - what is a secret: [Place.HoldsSecret]
//   - what in a Kptfile is bookkeeping: [Bookkeeping]
//   - how a conflict is decided: [Decide]
package model
