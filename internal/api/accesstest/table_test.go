package accesstest

// Requests are templates over the words of world.fill. $ns is a private
// namespace, and $skill has revisions 1, 2 (the default, tagged) and 3 (pending,
// with a finding).
const (
	inNamespace = `{"namespace":"$ns"}`
	inAll       = `{"namespace":"-"}`
	ofSkill     = `{"namespace":"$ns","name":"$skill"`
	byRef       = `{"namespace":"$ns","ref":"$skill@1"`

	project  = `projects/$ns/locations/global`
	inParent = `{"parent":"` + project + `"`
	resource = project + `/skills/$skill`
	byName   = `{"name":"` + resource + `"`
	ofOp     = `{"name":"` + project + `/operations/$operation"}`
	upload   = `{"archiveUploadSource":{"archiveContent":"$zip"}}`

	native  = "skillreg.v1.SkillRegistry/"
	gen1    = "google.cloud.aiplatform.v1beta1.SkillRegistryRest/"
	gen2    = "google.cloud.agentregistry.v1.AgentRegistry/"
	longRun = "google.longrunning.Operations/"
	page    = "/ui/skills/$ns/$skill"
)

// A row's route is an RPC, which runs over gRPC and over each of its REST
// routes; "MCP" and a method or tool; or an HTTP method and path.
var table = []row{
	{native + "PublishSkill", proposer, `{"namespace":"$ns","archive":"$zip"}`},
	{native + "SearchSkills", reader, `{"namespace":"$ns","query":"skill"}`},
	{native + "SearchSkills", anyone, `{"namespace":"-","query":"skill"}`},
	{native + "ListSkills", reader, inNamespace},
	{native + "ListSkills", anyone, inAll},
	{native + "ListSkills", maintainer, `{"namespace":"$ns","deleted":true}`},
	{native + "GetSkill", reader, ofSkill + `}`},
	{native + "LoadSkill", reader, byRef + `}`},
	{native + "LoadSkill", hiddenBelow(maintainer), `{"namespace":"$ns","ref":"$skill@3"}`},
	{native + "LoadSkillResource", reader, byRef + `,"path":"SKILL.md"}`},
	{native + "LoadSkillResource", hiddenBelow(maintainer), `{"namespace":"$ns","ref":"$skill@3","path":"SKILL.md"}`},
	{native + "DownloadSkill", reader, byRef + `}`},
	{native + "DownloadSkill", hiddenBelow(maintainer), `{"namespace":"$ns","ref":"$skill@3"}`},
	{native + "UpdateSkill", publisher, ofSkill + `,"state":"deprecated"}`},
	{native + "DeleteSkill", maintainer, ofSkill + `}`},
	{native + "UndeleteSkill", maintainer, `{"namespace":"$ns","name":"$deleted"}`},
	{native + "RollbackSkill", publisher, ofSkill + `}`},
	{native + "PruneSkills", publisher, `{"namespace":"$ns","importSource":"s","keep":["k"]}`},
	{native + "SetTag", publisher, ofSkill + `,"tag":"new"}`},
	{native + "DeleteTag", publisher, ofSkill + `,"tag":"stable"}`},
	{native + "GetExamples", reader, ofSkill + `}`},
	{native + "SetExamples", publisher, ofSkill + `,"requests":["classified"]}`},
	{native + "AddExamples", publisher, ofSkill + `,"requests":["classified"]}`},
	{native + "TestSkill", proposer, `{"namespace":"$ns","archive":"$zip","requests":["skill"]}`},
	{native + "TestExamples", proposer, inNamespace},
	{native + "ListRevisions", reader, ofSkill + `}`},
	{native + "GetRevision", reader, ofSkill + `,"revision":"1"}`},
	{native + "GetRevision", hiddenBelow(maintainer), ofSkill + `,"revision":"3"}`},
	{native + "DiffRevisions", reader, ofSkill + `}`},
	{native + "DiffRevisions", hiddenBelow(maintainer), ofSkill + `,"to":"3"}`},
	{native + "SetRevisionStatus", publisher, ofSkill + `,"revision":"1","status":"yanked"}`},
	{native + "SetRevisionStatus", maintainer, ofSkill + `,"revision":"1","status":"quarantined"}`},
	{native + "ListReviews", proposer, inNamespace},
	{native + "ListReviews", anyToken, inAll},
	{native + "ReviewRevision", maintainer, ofSkill + `,"revision":"3","decision":"reject","comment":"c"}`},
	{native + "WaiveFinding", maintainer, ofSkill + `,"revision":"3","finding":1,"reason":"r"}`},
	{native + "PurgeRevision", admin, ofSkill + `,"revision":"1"}`},
	{native + "CreateNamespace", adminAnywhere, `{"name":"$new"}`},
	{native + "ListNamespaces", anyone, `{}`},
	{native + "GetNamespace", reader, inNamespace},
	{native + "UpdateNamespace", maintainer, `{"namespace":"$ns","description":"classified"}`},
	{native + "DeleteNamespace", admin, `{"namespace":"$empty"}`},
	{native + "GetCaller", anyone, `{}`},
	{native + "CreateToken", maintainer, `{"grants":[{"namespace":"$ns","role":"reader"}]}`},
	{native + "CreateToken", adminAnywhere, `{"admin":true}`},
	{native + "ListTokens", maintainer, inNamespace},
	{native + "ListTokens", anyToken, `{}`},
	{native + "RevokeToken", hiddenBelow(maintainer), `{"id":"$token"}`},
	{native + "CreateRoleBinding", adminAnywhere, `{"namespace":"$ns","role":"reader","claims":{"c":"classified"}}`},
	{native + "ListRoleBindings", maintainer, inNamespace},
	{native + "ListRoleBindings", anyToken, `{}`},
	{native + "DeleteRoleBinding", hiddenBelow(maintainer), `{"id":"$binding"}`},
	{native + "ListAuditEvents", maintainer, inNamespace},
	{native + "ListAuditEvents", anyToken, inAll},
	{native + "GetUsage", reader, inNamespace},
	{native + "ListMissedSearches", maintainer, inNamespace},
	{native + "ListUnusedSkills", reader, inNamespace},
	{native + "ListSimilarSkills", reader, inNamespace},
	{"GET /openapi.json", open, ""},

	{gen2 + "CreateSkill", proposer, inParent + `,"skillId":"$new","skill":{"type":"SIMPLE","targetState":"TARGET_STATE_ACTIVE","initialRevision":` + upload + `}}`},
	{gen2 + "CreateSkill", publisher, inParent + `,"skillId":"$new","skill":{"type":"SIMPLE","targetState":"TARGET_STATE_DRAFT"}}`},
	{gen2 + "GetSkill", reader, byName + `}`},
	{gen2 + "UpdateSkill", publisher, `{"skill":` + byName + `,"displayName":"d"},"updateMask":"displayName"}`},
	{gen2 + "DeleteSkill", maintainer, byName + `,"force":true}`},
	{gen2 + "ListSkills", reader, inParent + `}`},
	{gen2 + "SearchSkills", reader, inParent + `,"searchString":"skill"}`},
	{gen2 + "SearchSkills", reader, inParent + `,"searchString":"skill","searchType":"KEYWORD"}`},
	{gen2 + "CreateSkillRevision", proposer, `{"parent":"` + resource + `","skillRevision":` + upload + `}`},
	{gen2 + "GetSkillRevision", reader, `{"name":"` + resource + `/revisions/1"}`},
	{gen2 + "GetSkillRevision", hiddenBelow(maintainer), `{"name":"` + resource + `/revisions/3"}`},
	{gen2 + "DeleteSkillRevision", maintainer, `{"name":"` + resource + `/revisions/1"}`},
	{gen2 + "ListSkillRevisions", reader, `{"parent":"` + resource + `"}`},
	{gen2 + "GetPublisher", reader, `{"name":"` + project + `/publishers/$ns"}`},
	{gen2 + "ListPublishers", reader, inParent + `}`},
	{gen2 + "GetFinding", hiddenBelow(maintainer), `{"name":"` + project + `/findings/$skill.3.1"}`},
	{gen2 + "ListFindings", reader, inParent + `}`},
	{"GET {/v1,/v1alpha,/download/v1,/download/v1alpha}/" + resource + "{,/revisions/1}?alt=media", reader, ""},
	{"GET {/v1,/v1alpha,/download/v1,/download/v1alpha}/" + resource + "/revisions/3?alt=media", hiddenBelow(maintainer), ""},

	{gen1 + "CreateSkill", proposer, inParent + `,"skillId":"$new","skill":{"displayName":"d","description":"d","zippedFilesystem":"$zip"}}`},
	{gen1 + "GetSkill", reader, byName + `}`},
	{gen1 + "ListSkills", reader, inParent + `}`},
	{gen1 + "UpdateSkill", publisher, `{"skill":` + byName + `,"displayName":"d"},"updateMask":"displayName"}`},
	{gen1 + "UpdateSkill", proposer, `{"skill":` + byName + `,"zippedFilesystem":"$zip"},"updateMask":"zippedFilesystem"}`},
	{gen1 + "DeleteSkill", maintainer, byName + `}`},
	{gen1 + "RetrieveSkills", reader, inParent + `,"query":"skill"}`},
	{gen1 + "GetSkillRevision", reader, `{"name":"` + resource + `/revisions/1"}`},
	{gen1 + "GetSkillRevision", hiddenBelow(maintainer), `{"name":"` + resource + `/revisions/3"}`},
	{gen1 + "ListSkillRevisions", reader, `{"parent":"` + resource + `"}`},

	{longRun + "GetOperation", reader, ofOp},
	{longRun + "WaitOperation", reader, ofOp},
	{longRun + "CancelOperation", reader, ofOp},
	{longRun + "DeleteOperation", maintainer, ofOp},
	{longRun + "ListOperations", proposer, `{"name":"` + project + `"}`},
	{"GET {/v1,/v1alpha,/v1beta1}/" + project + "/operations", proposer, ""},
	{"GET {/v1,/v1alpha,/v1beta1}/" + project + "/operations/$operation", reader, ""},
	{"POST {/v1,/v1alpha,/v1beta1}/" + project + "/operations/$operation:{cancel,wait}", reader, "{}"},
	{"DELETE {/v1,/v1alpha,/v1beta1}/" + project + "/operations/$operation", maintainer, ""},
	{"GET /v1beta1/" + resource + "/operations/$operation", reader, ""},

	{"MCP search_skills", reader, `{"query":"skill"}`},
	{"MCP list_skills", reader, `{}`},
	{"MCP load_skill", reader, `{"name":"$skill"}`},
	{"MCP load_skill", hiddenBelow(maintainer), `{"name":"$skill@3"}`},
	{"MCP load_skill_resource", reader, `{"name":"$skill","path":"SKILL.md"}`},
	{"MCP propose_skill", hiddenBelow(proposer), `{"name":"$new","description":"d","instructions":"i"}`},
	{"MCP skills/list", reader, `{}`},
	{"MCP skills/get", reader, `{"uri":"skill://$ns/$skill/SKILL.md"}`},
	{"MCP resources/read", reader, `{"uri":"skill://$ns/$skill/SKILL.md"}`},
	{"MCP resources/read", hiddenBelow(maintainer), `{"uri":"skill://$ns/@3/$skill/SKILL.md"}`},
	{"MCP resources/directory/read", reader, `{"uri":"skill://$ns/$skill"}`},
	{"{GET,DELETE} /mcp?namespace=$ns", nobody, ""},

	// These clients cannot sign in, so no token opens a private namespace to them.
	{"GET /n/$ns{,/$skill}/{.well-known/agent-skills/index.json,.well-known/skills/index.json,.well-known/skills/$skill/SKILL.md,api/search?q=skill}", nobody, ""},
	{"GET /n/$ns/$skill@1/archive.zip", nobody, ""},

	{"GET /ui/{static/base.css,,api,signin}", open, ""},
	{"POST /ui/signout", open, ""},
	{"POST /ui/signin", nobody, "token=wrong"},
	{"GET /ui/oidc/{start,callback}", nobody, ""},
	{"GET {/,/ui/results,/ui/namespaces,/ui/insight}?q=skill", anyone, ""},
	{"GET {/,/ui/results,/ui/insight,/ui/insight/unused,/ui/insight/similar}?namespace=$ns", reader, ""},
	{"GET /ui/{insight/missed,audit,tokens}?namespace=$ns", maintainer, ""},
	{"GET /ui/reviews?namespace=$ns", proposer, ""},
	{"GET /ui/{publish,reviews,audit,tokens}", anyToken, ""},
	{"GET /ui/namespaces/$ns", reader, ""},
	{"GET " + page + "{,/install,/files,/files/SKILL.md,/raw/SKILL.md,/archive,/revisions,/diff,/checks,/examples,/usage,/manage}", reader, ""},
	{"GET " + page + "@3{,/files/SKILL.md,/raw/SKILL.md,/archive,/diff,/checks}", hiddenBelow(maintainer), ""},
	{"POST /ui/publish", proposer, "namespace=$ns&step=publish&package=file"},
	{"POST " + page + "@1/default", publisher, ""},
	{"POST " + page + "@1/{tag,untag}", publisher, "tag=stable"},
	{"POST " + page + "@1/status", publisher, "status=yanked"},
	{"POST " + page + "@1/status", maintainer, "status=quarantined"},
	{"POST " + page + "/edit", publisher, "state=deprecated"},
	{"POST " + page + "/examples", publisher, "requests=classified"},
	{"POST /ui/insight/missed?namespace=$ns", publisher, "skill=$skill&query=classified"},
	{"POST " + page + "@3/review", maintainer, "verdict=reject&comment=c"},
	{"POST " + page + "@3/waive", maintainer, "finding=1&reason=r"},
	{"POST " + page + "/delete", maintainer, "confirmed=yes"},
	{"POST /ui/skills/$ns/$deleted/undelete", maintainer, ""},
	{"POST /ui/namespaces", adminAnywhere, "name=$new"},
	{"POST /ui/namespaces/$ns", maintainer, "description=classified&hold=credential"},
	{"POST /ui/namespaces/$empty/delete", admin, ""},
	{"POST /ui/tokens", maintainer, "namespace=$ns&role=reader"},
	{"POST /ui/tokens/$token/revoke", hiddenBelow(maintainer), ""},
}
