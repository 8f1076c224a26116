package skill

import (
	"errors"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/platform/fault"
)

func TestParseName(t *testing.T) {
	for text, want := range map[string]string{
		"pdf-tools":             "pdf-tools",
		"  PDF  Tools_v2! ":     "pdf-tools-v2",
		"-a--b-":                "a-b",
		"Crème Brûle\u0301e":    "creme-brulee",
		"Straße Łódź İstanbul":  "strasse-lodz-istanbul",
		"ＰＤＦ":                   "pdf",
		"周报 助手":                 "周报-助手",
		"Отчёт":                 "отчёт",
		"ガイド":                   "ガイド",
		"हिंदी":                 "हिंदी",
		"tea ☕\uFE0F":           "tea",
		strings.Repeat("茶", 64): strings.Repeat("茶", 64),
		strings.Repeat("a", 65): "",
		"a/b":                   "",
		`a\b`:                   "",
		"?!":                    "",
		"":                      "",
	} {
		got, err := ParseName(text)
		if got != want || errors.Is(err, fault.ErrInvalid) != (want == "") {
			t.Errorf("ParseName(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestCheckNamespace(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "team-1": true, strings.Repeat("a", 64): true,
		"": false, AllNamespaces: false, "Team": false, "a--b": false, "a\n": false, strings.Repeat("a", 65): false,
	} {
		if err := CheckNamespace(name); (err == nil) != valid {
			t.Errorf("CheckNamespace(%q) = %v", name, err)
		}
	}
}
