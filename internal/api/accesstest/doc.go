// Package accesstest runs every RPC and route of every door against every kind of caller.
//
// Start at table_test.go, which has a row for each. The tests fail if a row is missing, and
// the manual's page of routes takes its roles from the table.
package accesstest
