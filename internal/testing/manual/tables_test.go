package manual

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/skill"
)

// rowsOf returns the table rows of a reference page that start with a name in code font.
// In each, [1] is that name and [2] is the next cell.
func rowsOf(t *testing.T, file string) [][]string {
	page, err := os.ReadFile("../../../docs/reference/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?m)^\\| `([^`]+)` \\|([^|]*)\\|").FindAllStringSubmatch(string(page), -1)
}

// mentions fails unless a reference page has a table row for each name.
func mentions(t *testing.T, file string, names []string) {
	rows := rowsOf(t, file)
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(row []string) bool { return row[1] == name }) {
			t.Errorf("%s has no row for %s", file, name)
		}
	}
}

// checkRows fails unless a reference page has exactly one table row for each name, and no others.
// It returns each row's second cell.
func checkRows(t *testing.T, file string, names []string) map[string]string {
	mentions(t, file, names)
	cells := map[string]string{}
	for _, row := range rowsOf(t, file) {
		if _, repeated := cells[row[1]]; repeated || !slices.Contains(names, row[1]) {
			t.Errorf("%s has a repeated or unknown row for %s", file, row[1])
		}
		cells[row[1]] = strings.TrimSpace(row[2])
	}
	return cells
}

func TestTheEventsPageExplainsEveryAction(t *testing.T) {
	for action, meaning := range checkRows(t, "events.md", skill.Actions()) {
		if !strings.HasSuffix(meaning, ".") {
			t.Errorf("%s needs a whole sentence", action)
		}
	}
}

func TestTheRolesPageSaysWhichRolesEachIncludes(t *testing.T) {
	names := []string{string(skill.Admin)}
	for _, role := range skill.GrantableRoles() {
		names = append(names, string(role))
	}
	for role, included := range checkRows(t, "roles.md", names) {
		for _, other := range names {
			want := other != role && skill.Role(role).Roles().Covers(skill.Role(other))
			if slices.Contains(strings.Split(included, ", "), other) != want {
				t.Errorf("%s includes %s: the code says %v, and the page does not", role, other, want)
			}
		}
	}
}
