// Package safetytest has one test, of the features together. It runs seeded random
// sequences of publishes, reviews, checks, source syncs, set changes and their approvals,
// renames, recalls, offboardings, restores and laptop syncs by several roles. After each step it
// checks that no reader or laptop gets files that are unreviewed, withdrawn or not theirs,
// and that sets, pins and old names still mean what the test's own ledger says.
//
// Start at safety_test.go. To run other sequences, or to repeat one that failed:
//
//	go test ./e2e/safetytest -seed 7 -seeds 20 -steps 400
package safetytest
