package google_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	pb "github.com/skillreg/skillreg/internal/api/google/agentregistrypb"
)

// No released client of Google's makes skill calls over gRPC in a language that
// these tests run, so this table of its numbers stands in for one.
var googleNumbers = map[string]string{
	"Skill": "name=1 uid=2 display_name=3 description=4 type=5 state=6 target_state=7 default_revision=8 frontmatter=9 " +
		"create_time=11 update_time=12 initial_revision=14 publisher=15 skill_id=17 scanning_config=20",
	"SkillRevision": "name=1 state=2 sha256_hash=3 frontmatter=4 create_time=6 gcs_source=9 size_bytes=11 " +
		"archive_upload_source=12 uid=14 scan_result=15",
	"SkillRevision.ScanResult":   "scan_state=1 scan_time=2 error_message=3 findings=4",
	"ArchiveUploadSource":        "archive_content=1",
	"Frontmatter":                "description=2 compatibility=3 metadata=4 name=5 license=6",
	"Publisher":                  "name=1 verified_prefix=2 display_name=3 publisher_tier=4 documentation_uri=5 support_uri=6",
	"Finding":                    "name=1 uid=2 create_time=3 update_time=4 severity=6 finding_class=7 files=8 detail=10 resource=11",
	"CreateSkillRequest":         "parent=1 skill_id=2 skill=3 request_id=4",
	"UpdateSkillRequest":         "skill=1 update_mask=2 request_id=3",
	"DeleteSkillRequest":         "name=1 request_id=2 force=3",
	"ListSkillsRequest":          "parent=1 page_size=2 page_token=3 filter=4 order_by=5",
	"SearchSkillsRequest":        "parent=1 page_size=3 page_token=4 filter=5 search_type=6 search_string=7",
	"CreateSkillRevisionRequest": "parent=1 skill_revision=2 skill_revision_id=3 request_id=4",
	"DeleteSkillRevisionRequest": "name=1 request_id=2",
	"Skill.State": "STATE_CREATING=1 STATE_DRAFT=2 STATE_ACTIVE=3 STATE_DISABLED=4 " +
		"STATE_DEPRECATED=5 STATE_DECOMMISSIONED=6",
	"Skill.TargetState": "TARGET_STATE_DRAFT=1 TARGET_STATE_ACTIVE=2 TARGET_STATE_DISABLED=3 TARGET_STATE_DEPRECATED=4 " +
		"TARGET_STATE_DECOMMISSIONED=5",
	"SkillRevision.State":  "CREATING=1 ACTIVE=2 FAILED=3",
	"Finding.FindingClass": "VULNERABILITY=1 SECRET=3",
	"SearchType":           "KEYWORD=1 SEMANTIC=2",
}

func TestNumbersAreGoogles(t *testing.T) {
	for name, numbers := range googleNumbers {
		descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("google.cloud.agentregistry.v1." + name))
		check(t, err)
		for pair := range strings.FieldsSeq(numbers) {
			member, want, _ := strings.Cut(pair, "=")
			var got any
			switch d := descriptor.(type) {
			case protoreflect.MessageDescriptor:
				got = d.Fields().ByName(protoreflect.Name(member)).Number()
			case protoreflect.EnumDescriptor:
				got = d.Values().ByName(protoreflect.Name(member)).Number()
			}
			expect(t, name+"."+member, fmt.Sprint(got), want)
		}
	}
}

func TestSkillCallsOverGRPC(t *testing.T) {
	t.Parallel()
	server, admin := newAdmin(t)
	ctx, client := server.Admin(t), pb.NewAgentRegistryClient(server.Conn)

	// Google's first generation takes 10 MB, which is past gRPC's usual limit.
	noise := make([]byte, 4_900_000)
	_, _ = rand.Read(noise)
	large := zipOf(t, "SKILL.md", "---\nname: x\ndescription: Holds noise.\n---\nListen.\n",
		"assets/a.dat", "a"+string(noise), "assets/b.dat", "b"+string(noise))
	admin.ok("POST", vertex+"?skillId=rest", object{"zippedFilesystem": large})
	op, err := client.CreateSkill(ctx,
		&pb.CreateSkillRequest{Parent: parent, SkillId: "x", Skill: &pb.Skill{InitialRevision: &pb.SkillRevision{
			Source: &pb.SkillRevision_ArchiveUploadSource{ArchiveUploadSource: &pb.ArchiveUploadSource{ArchiveContent: large}},
		}}})
	check(t, err)
	made := &pb.Skill{}
	check(t, op.GetResponse().UnmarshalTo(made))
	expect(t, "type", op.GetResponse().GetTypeUrl(), "type.googleapis.com/google.cloud.agentregistry.v1.Skill")
	expect(t, "over REST", admin.get(skills+"/x").text("uid"), made.GetUid())

	_, err = client.UpdateSkill(ctx, &pb.UpdateSkillRequest{
		Skill: &pb.Skill{Name: made.GetName(), DisplayName: "Static"}, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"display_name"}},
	})
	check(t, err)
	found, err := client.SearchSkills(ctx, &pb.SearchSkillsRequest{
		Parent: parent, SearchType: pb.SearchType_KEYWORD, SearchString: "static",
	})
	check(t, err)
	expect(t, "hits", len(found.GetSkills()), 1)
	op, err = client.DeleteSkill(ctx, &pb.DeleteSkillRequest{Name: made.GetName(), Force: true})
	check(t, err)
	check(t, op.GetResponse().UnmarshalTo(&emptypb.Empty{}))

	for name, want := range map[string]codes.Code{
		made.GetName(): codes.NotFound, "skills/x": codes.InvalidArgument, made.GetDefaultRevision(): codes.InvalidArgument,
	} {
		_, err := client.GetSkill(ctx, &pb.GetSkillRequest{Name: name})
		expect(t, name, status.Code(err), want)
	}
	for method, want := range map[string]string{
		"/google.iam.v1.IAMPolicy/GetIamPolicy":                               "skillctl token create",
		"/google.cloud.agentregistry.v1.AgentRegistry/GetSkillEncryptionSpec": "encrypt its storage",
		"/google.cloud.aiplatform.v1beta1.SkillRegistryService/GetSkill":      "REST only",
		"/google.cloud.aiplatform.v1beta1.SkillRegistryRest/GetSkill":         "REST only",
	} {
		got := status.Convert(server.Conn.Invoke(ctx, method, &emptypb.Empty{}, &emptypb.Empty{}))
		if got.Code() != codes.Unimplemented || !strings.Contains(got.Message(), want) {
			t.Errorf("%s: got %v, want UNIMPLEMENTED saying %q", method, got, want)
		}
	}
}
