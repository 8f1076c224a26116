// Package reliability holds the tests that kill, cut off and race real
// registryd processes.
//
// After each fault the tests require what docs/concepts/reliability.md promises:
//
//   - Every acknowledged revision is there, under the number that it was given.
//   - Every revision that shows, acknowledged or not, is whole, byte for byte.
//   - Revision numbers have no gaps.
//   - A keyword search finds each skill's newest revision at once, and a vector search does in the end.
//   - A publish that was cut off failed with UNAVAILABLE.
//
// SIGKILL leaves the kernel's cache intact, so no test stands for a power cut. Against one,
// the private Postgres has fsync, synchronous_commit and full_page_writes forced on.
//
// The seed fixes contents and choices, but not how processes interleave.
// The tests are short and seeded by default. The -long flag, which
// bench/reliability/run passes, repeats them many more times.
package reliability
