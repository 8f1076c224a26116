// Package search ranks skills for a query. It analyses text, keeps keyword
// postings in memory, and fuses keyword scores with vector similarities that
// its caller supplies. It knows nothing of databases or embedders.
package search
