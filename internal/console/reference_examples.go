package console

import pb "github.com/skillreg/skillreg/api/gen/skillreg/v1"

// topicGuide is what the API reference says of a topic besides its calls. A test runs each script
// as the page shows it, after setUpScript, and fails if a topic has none.
type topicGuide struct {
	About string
	// Does says what the script does, and which variables it needs besides the token.
	Does, script string
}

// scriptStart begins every script. Its verb takes the address of the API.
const scriptStart = `API=%s
N=$API/namespaces/sandbox
AUTH="Authorization: Bearer $SKILLREG_TOKEN"
`

const setUpScript = `
curl -H "$AUTH" "$API/namespaces" -d '{"name": "sandbox"}'
curl -H "$AUTH" "$N/skills:publish" -d '{"inline": {
  "name": "tea-timer",
  "description": "Gives steeping times. Use when someone brews tea.",
  "instructions": "Steep green tea for 2 minutes."}}'`

var topicGuides = map[pb.Topic]topicGuide{
	pb.Topic_TOPIC_FINDING_AND_LOADING: {
		About: "What an agent calls: search for a skill, load its instructions, and read its files.",
		Does:  "This searches, loads the skill that it finds, and reads one of its files.",
		script: `
curl -H "$AUTH" "$N/skills:search?query=steep+tea"
curl -H "$AUTH" "$N/skills/tea-timer:load"
curl -H "$AUTH" "$N/skills/tea-timer/files/SKILL.md"`,
	},
	pb.Topic_TOPIC_PUBLISHING: {
		About: "Add a skill or a new revision of one, and change, rename or delete a skill.",
		Does:  "This publishes a SKILL.md, and gives the skill a label. A zip of a skill’s folder is sent in the same way.",
		script: `
curl -H "$AUTH" "$N/skills:upload" --data-binary @- <<'END'
---
name: egg-timer
description: Gives boiling times. Use when someone boils an egg.
---
Boil a soft egg for 6 minutes.
END
curl -H "$AUTH" -X PATCH "$N/skills/egg-timer" -d '{"labels": {"room": "kitchen"}}'`,
	},
	pb.Topic_TOPIC_RELEASES: {
		About: "Choose which revision agents get: tag, compare, roll back and withdraw revisions.",
		Does:  "This publishes a second revision, tags the first as stable, and makes the first the current revision again.",
		script: `
curl -H "$AUTH" "$N/skills:publish" -d '{"inline": {
  "name": "tea-timer",
  "description": "Gives steeping times. Use when someone brews tea.",
  "instructions": "Steep green tea for 20 minutes."}}'
curl -H "$AUTH" -X PUT "$N/skills/tea-timer/tags/stable" -d '{"revision": "1"}'
curl -H "$AUTH" "$N/skills/tea-timer:rollback" -d '{"revision": "1"}'`,
	},
	pb.Topic_TOPIC_REVIEW: {
		About: "Approve or reject what waits for review, report outside checks, and trust signers.",
		Does: "This proposes a skill, lists what waits, and approves it. Nobody may approve their own work, " +
			"so put another maintainer’s access token in REVIEWER_TOKEN.",
		script: `
curl -H "$AUTH" "$N/skills:publish" -d '{"propose": true, "inline": {
  "name": "rice-timer",
  "description": "Gives cooking times. Use when someone cooks rice.",
  "instructions": "Simmer white rice for 12 minutes."}}'
curl -H "$AUTH" "$N/reviews"
curl -H "Authorization: Bearer $REVIEWER_TOKEN" \
  "$N/skills/rice-timer/revisions/1:review" -d '{"decision": "approve"}'`,
	},
	pb.Topic_TOPIC_EXAMPLE_REQUESTS: {
		About: "Teach search the requests that should find a skill, and test that they do.",
		Does:  "This teaches search one request, and then searches for every example request in the namespace.",
		script: `
curl -H "$AUTH" "$N/skills/tea-timer/examples" -d '{"requests": ["my sencha is bitter"]}'
curl -H "$AUTH" "$N/examples:test"`,
	},
	pb.Topic_TOPIC_SETS: {
		About: "Keep lists of skills at exact revisions, for production and laptops to read through.",
		Does:  "This makes the set staging, promotes it by copying its members to the set prod, and loads a skill through prod.",
		script: `
curl -H "$AUTH" -X PUT "$N/sets/staging" -d '{"rule": {"refs": ["tea-timer@1"]}}'
curl -H "$AUTH" "$N/sets/prod:promote" -d '{"from": "staging"}'
curl -H "$AUTH" "$N.prod/skills/tea-timer:load"`,
	},
	pb.Topic_TOPIC_SOURCES: {
		About: "Have the registry copy the skills of a git repository, and keep them up to date.",
		Does: "This follows a repository, and asks how its first sync is going. " +
			"Put the URL of a public git repository that has skills in REPOSITORY_URL.",
		script: `
curl -H "$AUTH" "$N/sources" -d @- <<END
{"name": "upstream", "url": "$REPOSITORY_URL", "every": "6h"}
END
curl -H "$AUTH" "$N/sources/upstream"`,
	},
	pb.Topic_TOPIC_WEBHOOKS: {
		About: "Send a message to another system when something happens, and see what was delivered.",
		Does: "This adds a webhook for publishes, and lists the webhooks. The first reply has the signing secret, which is not shown " +
			"again. Put the receiver’s URL, such as a Slack channel’s, in RECEIVER_URL.",
		script: `
curl -H "$AUTH" "$N/webhooks" -d @- <<END
{"url": "$RECEIVER_URL", "events": ["skill.publish"]}
END
curl -H "$AUTH" "$N/webhooks"`,
	},
	pb.Topic_TOPIC_NAMESPACES: {
		About: "Make and configure the namespaces that hold each team’s skills, and the policy over all of them.",
		Does:  "This describes the namespace, and lists all that you may read.",
		script: `
curl -H "$AUTH" -X PATCH "$N" -d '{"description": "For trying the API."}'
curl -H "$AUTH" "$API/namespaces"`,
	},
	pb.Topic_TOPIC_ACCESS: {
		About: "Make and revoke access tokens, give roles to people who sign in, and read the audit log.",
		Does:  "This makes an access token with which an agent can read the namespace, and finds that in the audit log.",
		script: `
curl -H "$AUTH" "$API/tokens" -d '{
  "principal": "kitchen-agent",
  "grants": [{"namespace": "sandbox", "role": "reader"}]}'
curl -H "$AUTH" "$N/auditEvents?action=token.create"`,
	},
	pb.Topic_TOPIC_INSIGHT: {
		About: "See which skills are used, which are not, and what agents looked for and did not find.",
		Does:  "This counts a use of a copy that an agent already had, and asks for the last week’s counts.",
		script: `
curl -H "$AUTH" "$N/skills/tea-timer:reportUse" -d '{"revision": 1}'
curl -H "$AUTH" "$N/usage?days=7"`,
	},
}
