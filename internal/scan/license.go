package scan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp"

	"github.com/skillreg/skillreg/internal/platform/fault"
	"github.com/skillreg/skillreg/internal/platform/text"
	"github.com/skillreg/skillreg/internal/skill"
)

// otherLicense stands for terms that are stated, but are none that is known here.
const otherLicense = "LicenseRef-Other"

// maxLicenseTerms bounds an expression, since testing one can take time that
// doubles with each term.
const maxLicenseTerms = 8

// knownText identifies a common licence by its phrases. A file that is much longer than size, in tidied
// bytes, has had terms added.
type knownText struct {
	id      string
	size    int
	phrases []string
}

// knownTexts are tried in order, so a licence comes before any whose phrases it has too.
//
// They are phrases, and not a library, because the libraries match only whole texts, and a
// shortened licence must not start to hold a skill for review. google/licensecheck v0.3.1
// misses 11 of 397 real licence files that these phrases name, because their wording is changed,
// and 9 of 10 short notices written for the trial, such as that a work "is licensed under"
// CC-BY-4.0. It also adds 3.6 MB to each program, and takes 2 seconds and 100 MB to start, or
// 0.1 seconds for 28 licences. licenseclassifier v2.0.0 knows none of the notices, and keeps
// 65 MB in memory.
var knownTexts = []knownText{
	{"MIT", 1100, []string{"permission is hereby granted free of charge", "without restriction", "shall be included in all copies"}},
	{"MIT-0", 950, []string{"mit no attribution", "without restriction"}},
	{"Apache-2.0", 10200, []string{"apache license version 2 0"}},
	{"BSD-4-Clause", 1700, []string{"redistribution and use in source and binary forms", "all advertising materials"}},
	{"BSD-3-Clause", 1500, []string{"redistribution and use in source and binary forms", "endorse or promote"}},
	{"BSD-2-Clause", 1300, []string{"redistribution and use in source and binary forms"}},
	{"ISC", 750, []string{"distribute this software for any purpose with or without fee", "appear in all copies"}},
	{"0BSD", 700, []string{"distribute this software for any purpose with or without fee"}},
	{"Unlicense", 1200, []string{"free and unencumbered software released into the public domain"}},
	{"CC0-1.0", 6800, []string{"cc0 1 0 universal"}},
	{"CC-BY-NC-SA-4.0", 20000, []string{"attribution noncommercial sharealike 4 0 international"}},
	{"CC-BY-NC-4.0", 18500, []string{"attribution noncommercial 4 0 international"}},
	{"CC-BY-SA-4.0", 19000, []string{"attribution sharealike 4 0 international"}},
	{"CC-BY-4.0", 17500, []string{"attribution 4 0 international"}},
	{"MPL-2.0", 15000, []string{"mozilla public license version 2 0"}},
	{"AGPL-3.0-only", 33000, []string{"gnu affero general public license version 3 19 november 2007"}},
	{"LGPL-3.0-only", 7300, []string{"gnu lesser general public license version 3 29 june 2007"}},
	{"LGPL-2.1-only", 25500, []string{"gnu lesser general public license version 2 1 february 1999"}},
	{"GPL-3.0-only", 33700, []string{"gnu general public license version 3 29 june 2007"}},
	{"GPL-2.0-only", 17300, []string{"gnu general public license version 2 june 1991"}},
}

// addedTerms are riders that turn an open licence into another.
var addedTerms = []string{"commons clause", "additional conditions", "modified version of the apache"}

// LicenseOfFiles returns the SPDX expression for some licence files, or "" for none.
// Whether several offer a choice cannot be told, so all are taken to apply.
func LicenseOfFiles(files []skill.File) string {
	var ids []string
	for _, f := range files {
		ids = append(ids, licensesIn(f.Content)...)
	}
	if ids == nil {
		return ""
	}
	slices.Sort(ids)
	return cmp.Or(expression(strings.Join(slices.Compact(ids), " AND ")), otherLicense)
}

// licensesIn returns the IDs of the licences in one file, which can hold more than one.
func licensesIn(content []byte) (ids []string) {
	words := strings.ReplaceAll(skill.Tidy(text.Decode(content[:min(len(content), 128<<10)])), "-", " ")
	has := func(phrase string) bool { return strings.Contains(words, phrase) }
	// room is how long the file can be if it holds nothing but the licences that were found.
	const copyrightLines = 400
	room, families := 0, map[string]bool{}
	for _, k := range knownTexts {
		// Variants of one licence, such as BSD's, share their first phrase, and only one of them counts.
		if family := k.phrases[0]; !families[family] && !slices.ContainsFunc(k.phrases, func(phrase string) bool { return !has(phrase) }) {
			families[family] = true
			ids, room = append(ids, k.id), room+k.size+k.size/20+copyrightLines
		}
	}
	if ids == nil || len(words) > room || slices.ContainsFunc(addedTerms, has) {
		return []string{otherLicense}
	}
	return ids
}

var (
	pointsToFile = regexp.MustCompile(`(?i)licen[cs]e\.(txt|md)|(see|in) (the )?licen[cs]e|licen[cs]e file|^licen[cs]e$`)
	fillerWords  = regexp.MustCompile(`(?i)\b(the|licen[cs]e|version)\b|,`)
)

// licenseOf returns a package's licence and where it was found. It looks in the frontmatter, then the
// package's own files, then the repository's.
func licenseOf(pkg *skill.Package, repository string) (license, from string) {
	stated := strings.TrimSpace(pkg.Frontmatter.Text("license"))
	// People write "Apache License, Version 2.0" for Apache-2.0.
	hyphenated := strings.Join(strings.Fields(fillerWords.ReplaceAllString(stated, " ")), "-")
	if id := cmp.Or(expression(stated), expression(hyphenated)); id != "" {
		return id, "frontmatter"
	}
	if strings.Contains(strings.ToLower(stated), "proprietary") {
		return "LicenseRef-Proprietary", "frontmatter"
	}
	// Terms that are not understood must not be hidden by an open licence from elsewhere.
	if stated != "" && !pointsToFile.MatchString(stated) {
		return otherLicense, "frontmatter"
	}
	own := slices.DeleteFunc(slices.Clone(pkg.Files), func(f skill.File) bool {
		return strings.Contains(f.Path, "/") || !skill.IsLicenseFile(f.Path)
	})
	switch {
	case len(own) > 0:
		return LicenseOfFiles(own), own[0].Path
	case repository != "":
		return cmp.Or(expression(repository), otherLicense), "repository"
	case stated != "":
		return otherLicense, "frontmatter"
	}
	return "", ""
}

// expression returns text as SPDX spells it, or "" if it is no licence expression.
func expression(text string) string {
	if text == "" || len(text) > fault.MaxShortText || len(strings.Fields(text)) >= 2*maxLicenseTerms {
		return ""
	}
	valid, _ := spdxexp.ValidateAndNormalizeLicensesWithOptions([]string{text}, spdxexp.ValidateLicensesOptions{})
	return strings.Join(valid, "")
}

const maxAllowedLicenses = 100

// ParseLicenses checks a namespace's list of licences, and spells each as SPDX does.
func ParseLicenses(list []string) ([]string, error) {
	if err := fault.CheckCount("allowed licences", len(list), maxAllowedLicenses); err != nil {
		return nil, err
	}
	var ids []string
	for _, written := range list {
		id := expression(written)
		if strings.EqualFold(written, skill.NoLicense) {
			id = skill.NoLicense
		}
		if id == "" || strings.Contains(id, " AND ") || strings.Contains(id, " OR ") {
			return nil, fault.Errorf(fault.ErrInvalid,
				"licence %.80q is not an SPDX ID such as MIT or Apache-2.0, a LicenseRef-NAME, or %s", written, skill.NoLicense)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// LicenseUnder returns the licence, and where it is from, that a revision's files have in a repository
// with a licence, or with none. stated is what their frontmatter says of it.
func LicenseUnder(c *skill.Capabilities, stated, repository string) (license, from string) {
	if c.LicenseFrom == "" || c.LicenseFrom == "repository" || c.LicenseFrom == "frontmatter" && c.License == otherLicense {
		return licenseOf(&skill.Package{Frontmatter: skill.Frontmatter{"license": stated}}, repository)
	}
	return c.License, c.LicenseFrom // The files settle it.
}

// RejudgeLicense replaces a revision's finding about a licence that it no longer has, and returns the new
// one, if any. A waiver was of the old terms, so it does not pass to that. Nor does the old number, by
// which a maintainer may be about to waive.
func RejudgeLicense(ns *skill.Namespace, rev *skill.Revision) *skill.Finding {
	old, f := len(rev.Findings), LicenseFinding(rev.Capabilities.License, ns)
	if f != nil {
		rev.AddFinding(*f)
	}
	outdated := rev.Findings[:old]
	rev.DropFindings(func(f skill.Finding) bool {
		return f.Rule == skill.LicenseRule && slices.ContainsFunc(outdated, func(o skill.Finding) bool { return o.Number == f.Number })
	})
	return f
}

// LicenseFinding returns the finding that a namespace does not allow a licence, or nil if it does.
func LicenseFinding(license string, ns *skill.Namespace) *skill.Finding {
	if allows(ns.AllowedLicenses, license) {
		return nil
	}
	message, reason := "no licence is stated", "the namespace allows only "+strings.Join(ns.AllowedLicenses, ", ")
	if license != "" {
		message = "the licence is " + license
	}
	if !allows(ns.Policy.AllowedLicenses, license) {
		reason = "the registry's policy allows only " + strings.Join(ns.Policy.AllowedLicenses, ", ")
	} else if slices.Contains(ns.AllowedLicenses, skill.AllowNothing) {
		reason = "the namespace allows none of the licences that the registry's policy does"
	}
	return &skill.Finding{
		Rule: skill.LicenseRule, Severity: skill.Medium, File: skill.InstructionsFile, Message: message + ", and " + reason,
		Fix: "state an allowed licence in the frontmatter, or have a maintainer read the terms and waive this",
	}
}

// allows reports whether a licence is on a list, or the list is empty.
func allows(list []string, license string) bool {
	if len(list) == 0 || license == "" {
		return len(list) == 0 || slices.Contains(list, skill.NoLicense)
	}
	named := slices.DeleteFunc(slices.Clone(list), func(id string) bool { return id == skill.NoLicense || id == skill.AllowNothing })
	satisfied, _ := spdxexp.Satisfies(license, named) // It fails for an empty list, which allows nothing.
	return satisfied
}
