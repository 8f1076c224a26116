// Package search ranks skills for a query. It analyses text, keeps keyword postings in memory,
// and fuses keyword scores with vector similarities that its caller supplies. It knows nothing
// of databases or embedders.
//
// Start at [Index.Search] in search.go. candidates.go gathers candidates, rank.go orders them,
// and score.go decides which are good enough to show. [Analyze] and [Index.Put] are how a skill
// gets in, and held.go is how its vectors do. [Index.Suggest] ranks a prompt in the same way, and
// answers only if the best skill passes a gate.
//
// A skill's "head" is its name and description. A "segment" is the index of one namespace, and
// a "slot" is a skill's position in it. The "cut" is the least score that a result must have.
// A "rough" vector is one that was made without running the model.
package search
