package skill

// Policy is the least that every namespace must require. The zero Policy requires nothing.
type Policy struct {
	RequireReview bool
	RecordAccess  bool
	// NoPublic keeps every namespace private.
	NoPublic bool
	// These are as in [Namespace].
	HoldRules, AllowedLicenses, RequiredChecks []string
}
