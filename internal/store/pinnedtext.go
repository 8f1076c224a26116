package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/skillreg/skillreg/internal/skill"
)

// A set's member keeps the display name and description that were set on its skill, until
// they are removed from the skill. Writes to skills and writes to sets therefore touch the
// same rows. Both lock the skills' rows first, then the members' in key order, and then the head.

// lockForSave locks a skill's row. If the save will remove the skill's display name or
// description, it also removes that text from the skill's members in every set, and in
// every proposed version.
func (q *Queries) lockForSave(ctx context.Context, s *skill.Skill) error {
	noName, noDescription := s.CustomDisplayName == "", s.CustomDescription == ""
	removes, err := one(ctx, q, pgx.RowTo[bool], `SELECT $2 AND display_name <> '' OR $3 AND description <> ''
		FROM skills WHERE id = $1 FOR NO KEY UPDATE`, s.ID, noName, noDescription)
	if err != nil || !removes {
		return err
	}
	// This is a statement of its own so that it sees the members that were added while it waited for the lock.
	err = q.exec(ctx, `UPDATE set_members
		SET display_name = CASE WHEN $2 THEN '' ELSE display_name END, description = CASE WHEN $3 THEN '' ELSE description END
		WHERE (set_id, name, since) IN (SELECT set_id, name, since FROM set_members
			WHERE skill_id = $1 AND ($2 AND display_name <> '' OR $3 AND description <> '') ORDER BY set_id, name, since FOR UPDATE)`,
		s.ID, noName, noDescription)
	if err != nil {
		return err
	}
	return q.exec(ctx, `UPDATE set_proposed_members
		SET display_name = CASE WHEN $2 THEN '' ELSE display_name END, description = CASE WHEN $3 THEN '' ELSE description END
		WHERE skill_id = $1 AND ($2 AND display_name <> '' OR $3 AND description <> '')`, s.ID, noName, noDescription)
}

// withoutRemovedText returns the pins without any text that has been removed from their
// skills since the pins were chosen. No more can be removed until the transaction ends.
func (q *Queries) withoutRemovedText(ctx context.Context, pins []Pin) ([]Pin, error) {
	var ids []int64
	for _, pin := range pins {
		if pin.DisplayName != "" || pin.Description != "" {
			ids = append(ids, pin.SkillID)
		}
	}
	if len(ids) == 0 {
		return pins, nil
	}
	type removal struct {
		SkillID                  int64
		DisplayName, Description bool
	}
	rows, err := all(ctx, q, pgx.RowToStructByPos[removal],
		`SELECT id, display_name = '', description = '' FROM skills WHERE id = ANY($1) ORDER BY id FOR SHARE`, ids)
	if err != nil {
		return nil, err
	}
	removed := make(map[int64]removal, len(rows))
	for _, row := range rows {
		removed[row.SkillID] = row
	}
	pins = slices.Clone(pins)
	for i, pin := range pins {
		if removed[pin.SkillID].DisplayName {
			pins[i].DisplayName = ""
		}
		if removed[pin.SkillID].Description {
			pins[i].Description = ""
		}
	}
	return pins, nil
}
