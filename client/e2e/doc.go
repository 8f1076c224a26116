// Package e2e tests the client against a real daemon.
//
// These tests are not beside the client because go mod tidy records what the tests
// of an imported package need. Every program that imports the client would get the
// daemon's dependencies in its go.sum.
package e2e
