// Package manual holds the tests that follow the README, the tutorial and the guides as a
// reader would: they type each command into a shell, and compare what it prints with the page.
//
// Start at reader_test.go, which says how a page marks its commands.
package manual
