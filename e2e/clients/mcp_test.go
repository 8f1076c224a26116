package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"
	"github.com/skillreg/skillreg/internal/cli"
	"github.com/skillreg/skillreg/internal/skill"
	"github.com/skillreg/skillreg/internal/testing/registrytest"
	"github.com/skillreg/skillreg/internal/testing/testenv"
)

// TestMain lets the test binary stand in for skillctl, which spares a build.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "mcp" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

const ordinary = "---\nname: ordinary\n# A comment.\ndescription: >\n  Waters plants\n  on time.\n" +
	"metadata:\n  owner: 'garden'\n---\nWater.\n"

// awkward are headers that are valid, or that the registry repairs, and that the
// official client would refuse as written.
var awkward = []string{
	ordinary,
	"---\r\nname: windows\r\ndescription: |\r\n  Two\r\n  lines.\r\n---\r\nDo.\r\n",
	"\uFEFF---\nname: With BOM\ndescription: Use when: it rains\nversion: 1.10\n---\nDo.",
	"---\nname: adk\ndescription: Has tools --- several.\n" +
		"metadata:\n  adk_additional_tools:\n    - a\n    - b\n  internal: false\n---\nDo.",
	"---\nname: wrapped\ndescription: \"Wrapped by\n  a formatter, é 🍜\"\n---\nDo.",
	"---\nname: indented\ndescription: |2\n   Indented.\n---\nDo.",
	"---\nname: long\ndescription: " + strings.Repeat("Long. ", 300) + "\n---\nDo.",
}

func TestOfficialClient(t *testing.T) {
	t.Parallel()
	s := registrytest.New(t)
	s.Namespace(t, "team")
	files := []skill.File{
		{Path: "assets/blob.bin", Content: []byte{0, 255, 1}},
		{Path: "assets/empty.txt", Content: []byte{}},
		{Path: "references/c# & 100%.md", Content: []byte("Fields, é.\r\n")},
		{Path: "references/表.csv", Content: []byte("\uFEFFa,b\n")},
	}
	s.Publish(t, "team", "pdf-forms", "Fills in PDF forms.", "Flatten last.", files...)
	s.Publish(t, "team", "菜单", "Prints menus.", "Print.")
	for _, text := range awkward {
		if _, err := s.Client.PublishSkill(s.Admin(t), &pb.PublishSkillRequest{
			Namespace: "team", Source: &pb.PublishSkillRequest_Archive{Archive: []byte(text)},
		}); err != nil {
			t.Fatal(err)
		}
	}
	token := s.Token(t, "agent", "team", skill.Reader)
	script, err := os.ReadFile("testdata/mcp/journey.mjs")
	if err != nil {
		t.Fatal(err)
	}

	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}

	journey := func(t *testing.T, protocol, skillctl string) {
		cmd := exec.CommandContext(t.Context(), testenv.NodeProgram(t), "--input-type=module", "--eval", string(script))
		cmd.Dir, cmd.Stderr = testenv.Node(t, "testdata/mcp"), t.Output()
		cmd.Env = []string{
			"SKILLREG_URL=" + s.URL(), "SKILLREG_TOKEN=" + token, "PROTOCOL=" + protocol, "SKILLCTL=" + skillctl,
			"HOME=" + t.TempDir(), "DISABLE_TELEMETRY=1", "DO_NOT_TRACK=1",
		}
		cmd.Env = append(cmd.Env, testenv.CompileCaches()...)
		out, err := cmd.Output()
		var saw struct {
			Protocol, Instructions, File string
			Tools, Folder                []string
			Listed, Miss                 int
			Verified                     map[string][]byte
		}
		if err != nil || json.Unmarshal(out, &saw) != nil {
			t.Fatalf("the client: %v\n%s", err, out)
		}
		if saw.Protocol != protocol || saw.Instructions != "Flatten last." || saw.File != "Fields, é.\r\n" || saw.Miss != -32602 ||
			saw.Listed != len(awkward)+1 || len(saw.Verified) != len(awkward)+2*(len(files)+1) ||
			!slices.Equal(saw.Tools, []string{"list_skills", "load_skill", "load_skill_resource", "search_skills"}) ||
			!slices.Equal(saw.Folder, []string{"SKILL.md text/markdown", "assets inode/directory", "references inode/directory"}) {
			t.Errorf("the client saw %s", out)
		}
		for _, f := range files {
			folder, name, _ := strings.Cut(f.Path, "/")
			if got, ok := saw.Verified["skill://team/@1/pdf-forms/"+folder+"/"+url.PathEscape(name)]; !ok || !bytes.Equal(got, f.Content) {
				t.Errorf("%s was read as %q, want %q", f.Path, got, f.Content)
			}
		}
		if got := saw.Verified["skill://team/@1/ordinary/SKILL.md"]; string(got) != ordinary {
			t.Errorf("an ordinary SKILL.md was served as %q, want the author's bytes", got)
		}
	}
	for _, protocol := range []string{"2025-11-25", "2026-07-28"} {
		t.Run("http/"+protocol, func(t *testing.T) { journey(t, protocol, "") })
		t.Run("stdio/"+protocol, func(t *testing.T) { journey(t, protocol, self) })
	}
}
