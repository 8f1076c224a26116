// Package reliability holds the tests that kill, cut off and race real
// registryd processes.
//
// They are short and seeded by default. The -long flag, which
// bench/reliability/run passes, repeats them many more times.
package reliability
