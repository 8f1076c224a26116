package search

// DraftID is the skill ID of a [Draft]. No stored skill has it.
const DraftID = -1

// Draft is a skill that is not in any index, for a [Filter] that is Layered.
type Draft struct{ entry *entry }

// NewDraft is [Index.Put] for a skill that only some searches are to see.
func NewDraft(doc Document, terms []byte, summary string) (*Draft, error) {
	doc.ID = DraftID
	alone := NewIndex()
	if err := alone.Put(doc, terms, summary); err != nil {
		return nil, err
	}
	return &Draft{entry: alone.entries[DraftID]}, nil
}
