package scan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

func TestLicences(t *testing.T) {
	apache, err := os.ReadFile("../../LICENSE")
	if err != nil {
		t.Fatal(err)
	}
	const bsd = "permits redistribution and use in source and binary forms, but not to endorse or promote"
	for _, c := range []struct{ stated, file, repository, want string }{
		{"", "", "", " "},
		{"mit", string(apache), "ISC", "MIT frontmatter"},
		{"MIT OR Apache-2.0", "", "", "MIT OR Apache-2.0 frontmatter"},
		{"Apache License, Version 2.0", "", "", "Apache-2.0 frontmatter"},
		{"MIT License", "", "", "MIT frontmatter"},
		{"Complete terms in LICENSE.txt", string(apache), "MIT", "Apache-2.0 LICENSE.txt"},
		{"", string(apache) + "Commons Clause: no selling.", "", "LicenseRef-Other LICENSE.txt"},
		{"", "Parts are under the Apache License, Version 2.0, and the rest " + bsd, "", "Apache-2.0 AND BSD-3-Clause LICENSE.txt"},
		{"", bsd, "", "BSD-3-Clause LICENSE.txt"},
		{"", "All rights reserved.", "MIT", "LicenseRef-Other LICENSE.txt"},
		{"Proprietary. LICENSE.txt has complete terms", "", "MIT", "LicenseRef-Proprietary frontmatter"},
		{"Ask us first", "", "MIT", "LicenseRef-Other frontmatter"},
		{"See LICENSE", "", "MIT", "MIT repository"},
		{"", "", "MIT", "MIT repository"},
	} {
		pkg := &skill.Package{Frontmatter: skill.Frontmatter{"license": c.stated}}
		if c.file != "" {
			pkg.Files = []skill.File{{Path: "LICENSE.txt", Content: []byte(c.file)}}
		}
		if got := Capabilities(pkg, c.repository); got.License+" "+got.LicenseFrom != c.want || got.Hosts != nil {
			t.Errorf("%q with file %.20q and repository %q gives %+v, want %s", c.stated, c.file, c.repository, got, c.want)
		}
	}
}

func TestAllowedLicences(t *testing.T) {
	for list, allows := range map[string]map[string]bool{
		"mit LicenseRef-Proprietary": {
			"MIT": true, "MIT OR GPL-3.0-only": true, "LicenseRef-Proprietary": true, "MIT AND ISC": false,
			"LicenseRef-Other": false, "": false,
		},
		"none": {"": true, "MIT": false},
		"":     {"": true, "LicenseRef-Other": true},
	} {
		allowed, err := ParseLicenses(strings.Fields(list))
		if err != nil {
			t.Fatal(err)
		}
		for license, want := range allows {
			if finding := LicenseFinding(license, &skill.Namespace{AllowedLicenses: allowed}); (finding == nil) != want {
				t.Errorf("%q under %q gives %v", license, allowed, finding)
			}
		}
	}
	if _, err := ParseLicenses([]string{"Apache"}); err == nil {
		t.Error("a list with no SPDX ID is taken")
	}
}

func TestLongListsSaySo(t *testing.T) {
	var urls strings.Builder
	for i := range maxListed + 1 {
		urls.WriteString("https://h" + strings.Repeat("o", i) + "st/ ")
	}
	if c := Capabilities(&skill.Package{Files: []skill.File{{Path: "a", Content: []byte(urls.String())}}}, ""); !c.Truncated ||
		len(c.Hosts) != maxListed {
		t.Errorf("%d hosts are listed, and truncated is %t", len(c.Hosts), c.Truncated)
	}
}

func TestMentions(t *testing.T) {
	got := mentions("Use superpowers:writing-plans, then run /ship and **code-review**.\n" +
		"See ../oauth/SKILL.md, https://a.test:81/usr and the `pdf` skill. This skill uses `git`.")
	if want := []string{"superpowers:writing-plans", "ship", "code-review", "oauth", "pdf"}; !slices.Equal(got, want) {
		t.Errorf("mentions = %q, want %q", got, want)
	}
}
