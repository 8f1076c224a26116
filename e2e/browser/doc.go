// Package browser holds the tests that use the console in a real headless Chromium.
// Start with journey_test.go; browser_test.go drives the browser. The console's
// tests that need no browser are beside it, in internal/console.
package browser
