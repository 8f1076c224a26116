package console

import (
	"bytes"

	extast "github.com/yuin/goldmark/extension/ast"
)

// maxStackedCells bounds the cells in a text that are each given their column's heading.
const maxStackedCells = 5000

// stack lets a phone show a table of many columns as one card for each row, in which a cell has its column's
// heading before it. It returns how many cells it has labelled, which is at most room. A table whose
// headings are long, or are more than plain text, scrolls instead.
func stack(table *extast.Table, source []byte, room int) (cells int) {
	const minColumns, maxHeadingBytes = 4, 60
	var headings []string
	for cell := table.FirstChild().FirstChild(); cell != nil; cell = cell.NextSibling() {
		if written := cell.Lines().Value(source); len(written) > maxHeadingBytes || bytes.ContainsAny(written, "<[") {
			return 0
		}
		headings = append(headings, plainText(cell, source))
	}
	if cells = (table.ChildCount() - 1) * len(headings); len(headings) < minColumns || cells == 0 || cells > room {
		return 0
	}
	table.SetAttributeString("class", []byte("stack"))
	for row := table.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
		for i, cell := 0, row.FirstChild(); cell != nil && i < len(headings); i, cell = i+1, cell.NextSibling() {
			cell.SetAttributeString("data-label", []byte(headings[i]))
		}
	}
	return cells
}
