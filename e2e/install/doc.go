// Package install holds the tests that build our code outside the checkout, as its
// users do: registryd without a C compiler, and a program that imports the Go client.
package install
