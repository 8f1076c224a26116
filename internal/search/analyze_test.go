package search

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Running the TESTS, quickly":                  "run test quick",
		"pdf-tools/merge_files.py":                    "pdf tool merg file py",
		"Résumé, re\u0301sume\u0301":                  "resum resum",
		"l'œuvre de la Straße":                        "l oeuvr strass",
		"C++ and C# but not C":                        "cpp csharp c",
		"用C#和.NET写":                                   "用 csharp 和 dotnet 写",
		".NET, ASP.NET, .net8, example.net, .network": "dotnet asp dotnet dotnet 8 exampl net network",
		"addContact, ParseHTTPReply":                  "addcontact add contact parsehttprepli pars http repli",
		"JavaScript iPhone gRPC":                      "javascript iphon grpc",
		"IT fixed it":                                 "it fix",
		"ＰＤＦ文件":                                       "pdf 文 件 文件",
		"データ":                                         "デー ータ",
		"Привет, мир":                                 "привет мир",
		"x " + strings.Repeat("ab", 40):               "x",
		"\xff\x00 ... 🙂":                              "",
	} {
		if got := Terms(text); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("terms of %q = %q, want %q", text, got, want)
		}
	}
}

// A change that fails this test must also raise AnalyzerVersion.
func TestStoredFormat(t *testing.T) {
	want := "\x02\x03\x03" + "\x03pdf\x04tool\x04merg" + "\x00\x01\x02" + "\x02\x00"
	if got := Analyze("pdf-tools", "Merges.", "# Merging a PDF"); string(got) != want {
		t.Errorf("Analyze = %q, want %q", got, want)
	}
}

func FuzzPutStoredTerms(f *testing.F) {
	whole := Analyze("pdf-tools", "Merges.", "# Merging a PDF")
	for i := range len(whole) + 1 {
		f.Add(whole[:i])
	}
	f.Add([]byte("\x02\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, terms []byte) {
		ix := NewIndex()
		err := ix.Put(document(1, 1, "a", ""), terms, "")
		if err != nil && (!errors.Is(err, ErrUnreadableTerms) || ix.Len() != 0) {
			t.Errorf("Put = %v, leaving %d skills", err, ix.Len())
		}
		ix.Remove(1)
	})
}
