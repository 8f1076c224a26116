package embed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/search/embed"
)

func BenchmarkModels(b *testing.B) {
	const query = "fill in the fields of a PDF form and flatten it"
	document := strings.Repeat("Extracts text and tables from PDF files, fills forms and merges documents. ", 4)
	for _, name := range embed.KnownModels() {
		embedder, err := embed.Open(b.Context(), embed.Config{Model: name})
		if err != nil {
			b.Fatal(err)
		}
		for kind, text := range map[string]string{"query": query, "document": document} {
			b.Run(fmt.Sprintf("%s/%s", name, kind), func(b *testing.B) {
				for b.Loop() {
					if _, err := embedder.Queries(b.Context(), []string{text}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		embedder.Close()
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, name := range embed.KnownModels() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				embedder, err := embed.Open(b.Context(), embed.Config{Model: name})
				if err != nil {
					b.Fatal(err)
				}
				embedder.Close()
			}
		})
	}
}
