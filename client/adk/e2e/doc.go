// Package e2e tests the adapter with ADK's own runner and a real daemon. It stands
// apart to keep the daemon's dependencies out of the go.sum of the adapter's users.
package e2e
