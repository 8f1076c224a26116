package scan_test

import (
	"strings"
	"testing"

	"github.com/skillreg/skillreg/internal/scan"
)

func TestPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"password: hunter2":                     "hunter2",
		`{"dbPassword": "Xk9$vQ(2m", "a": "b"}`: "Xk9$vQ(2m",
		"export API_KEY='topsecret1'":           "topsecret1",
		"**Password:** `swordfish`.":            "swordfish",
		"The password: swordfish.":              "swordfish",
		"postgres://app:Xk9vQ2mLp7@db/app":      "Xk9vQ2mLp7",
		"https://example.com:8443/a@b":          "",
		"api_key: YOUR_API_KEY":                 "",
		"token = os.environ['T']":               "",
		"token = process.env.TOKEN":             "",
		"password = getpass()":                  "",
		"password: ${DB_PASSWORD}":              "",
		"password: <the password>":              "",
		"password: ********":                    "",
		"password:\nusername: alice":            "",
	} {
		if got := strings.Join(scan.Passwords([]byte(text)), " "); got != want {
			t.Errorf("%q has %q, want %q", text, got, want)
		}
	}
}
