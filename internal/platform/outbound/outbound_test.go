package outbound

import "testing"

func TestCheck(t *testing.T) {
	policy, err := New([]string{"https://git.example.com/acme", "http://127.0.0.1:81/", "file:///srv/git/"})
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"https://git.example.com/acme": true, "https://GIT.example.com:443/acme/skills.git/info/refs?service=x": true,
		"http://127.0.0.1:81": true, "file:///srv/git/a": true,
		"https://git.example.com/acme-evil/x": false, "https://git.example.com/": false, "http://git.example.com/acme": false,
		"https://git.example.com:8443/acme": false, "https://git.example.com.evil.test/acme": false,
		"https://git.example.com@evil.test/acme": false, "https://ann:secret@git.example.com/acme": false,
		"https://git.example.com/acme/../other": false, "https://git.example.com/acme/%2e%2e/other": false,
		"https://git.example.com/acme/..;/other": false,
		"https://git.example.com/acme%2Fx":       false, `https://git.example.com/acme/..\other`: false,
		"https://git.example.com/acme.git/info/refs?service=x": true, "https://git.example.com/acme.git/other/info/refs": false,
		"https://git.example.com/acme.gitx": false, "file:///srv/git.git": false,
		"http://127.0.0.1:810/": false, "file:///srv/gitx": false, "file:///srv/git/../secret": false, "file://host/srv/git/a": false,
		"git@git.example.com:acme/x": false, "/srv/git/a": false, "": false,
	} {
		if _, err := policy.Check(address); (err == nil) != want {
			t.Errorf("Check(%q) = %v, want allowed: %t", address, err, want)
		}
	}
	if _, err := New([]string{"github.com"}); err == nil {
		t.Error("a prefix with no scheme is taken")
	}
	for _, prefixes := range [][]string{{Nothing}, Defaults()} {
		policy, err := New(prefixes)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := policy.Check("file:///srv/git/a"); err == nil {
			t.Errorf("%q allows a file URL", prefixes)
		}
	}
}
