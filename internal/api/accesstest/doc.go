// Package accesstest holds one table that runs every RPC and route of every
// door against every kind of caller.
package accesstest
