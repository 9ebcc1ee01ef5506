// Package skew plans upgrades of packages that must move together, such as the providers of a
// Cluster API management cluster. It parses, checks and plans; package providers runs a plan.
//
// Each release of a [Provider] implements a contract. Providers form a [Group] around a core, and
// every member must be on a contract that the core accepts. A [Planner] checks that, and finds the
// hops that move a group to a contract without breaking it. Start with [ParseInventory] or
// [ProviderOf], which read the installed providers.
//
// # How a plan is made
//
//  1. A provider's target is its highest newer release that is no prerelease, is not withdrawn and
//     is on an accepted contract; for the core, on that very contract. Without one it stays, if
//     its present contract will do.
//  2. In each hop the core goes as high as it can, and then the others do. Every hop ends with all
//     on a contract that the core accepts, and from where all can still reach their targets.
//  3. Within a hop, steps are in the order of [Type] and then of ID.
//
// So a plan is blocked only if there is no route to the targets.
package skew
