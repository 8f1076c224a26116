package skill

// meanings explain the registry's words to someone who has not met them.
var meanings = map[string]string{
	string(Draft):          "A draft is not ready: agents cannot find or load it until it is made active.",
	string(Active):         "Agents can find and load an active skill.",
	string(Deprecated):     "A deprecated skill still loads, and agents are told that it is on its way out.",
	string(Disabled):       "A disabled skill is switched off: agents cannot find or load it until it is made active again.",
	string(Decommissioned): "A decommissioned skill is switched off for good, and takes no more revisions.",

	string(Available):  "An available revision has been released, and has not been withdrawn.",
	string(Pending):    "A pending revision waits for a review or a check, and agents do not get it.",
	string(Rejected):   "A rejected revision was turned down in review, and agents do not get it.",
	string(Superseded): "A superseded revision was overtaken by a later change while it waited for review, and agents do not get it.",
	string(Yanked): "A yanked revision is withdrawn gently: the name alone no longer gives it, " +
		"but its number, its tags and the sets that have it still do.",
	string(Quarantined): "A quarantined revision is stopped outright: no agent gets it, whether by number, by tag or through a set.",
	Purged:              "A purged revision's files have been erased for good.",

	"current": "The current revision is the one for agents that ask by name, with no number or tag.",
	"digest":  "A digest is a fingerprint of a revision's files: the same files always have the same one.",
	"tag":     "A tag is a name for one revision, such as stable, which can be moved to another.",
}

// Meaning explains a state, a status or one of a few other words in a sentence. It returns "" for any other.
func Meaning(word string) string { return meanings[word] }
