// Package clients holds the tests that point other projects' clients at a daemon:
// Google's SDKs, the official MCP client and the skills command line from npm.
// Each has a file here, and its programs and pinned versions in testdata.
package clients
