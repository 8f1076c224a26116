// Package safetytest has one test, of the features together. It runs seeded random
// sequences of publishes, reviews, source syncs, set changes, recalls, restores and
// laptop syncs by several roles. After each step it checks that no reader or laptop
// gets files that are unreviewed, withdrawn or not theirs.
//
// Start at safety_test.go. To run other sequences, or to repeat one that failed:
//
//	go test ./e2e/safetytest -seed 7 -seeds 20 -steps 400
package safetytest
