package display

import (
	"fmt"
	"slices"
	"strings"
)

// Cell is a table's cell with a colour.
type Cell struct {
	Text  string
	Color Color
}

// Table is rows under a heading. Its text may come from anyone.
type Table struct {
	rows [][]Cell
}

// NewTable returns a table with the given columns.
func NewTable(headings ...string) *Table {
	row := make([]Cell, len(headings))
	for i, heading := range headings {
		row[i] = Cell{heading, Bold}
	}
	return &Table{[][]Cell{row}}
}

// Row adds a row with one value for each column: a Cell, or anything printable.
func (t *Table) Row(values ...any) {
	row := make([]Cell, len(values))
	for i, value := range values {
		cell, ok := value.(Cell)
		if !ok {
			cell.Text = fmt.Sprint(value)
		}
		row[i] = Cell{Line(cell.Text), cell.Color}
	}
	t.rows = append(t.rows, row)
}

// Render lays the table out. Columns with nothing in them are left out, so a
// table with no rows is the empty string.
func (t *Table) Render(color bool) string {
	if len(t.rows) == 1 {
		return ""
	}
	widths := make([]int, len(t.rows[0]))
	for i := range widths {
		if slices.ContainsFunc(t.rows[1:], func(row []Cell) bool { return row[i].Text != "" }) {
			for _, row := range t.rows {
				widths[i] = max(widths[i], columns(row[i].Text))
			}
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		gap := 0 // Written only when text follows, so that no line ends in spaces.
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			if !color {
				cell.Color = ""
			}
			if cell.Text != "" {
				text.WriteString(strings.Repeat(" ", gap) + cell.Color.Paint(cell.Text))
				gap = 0
			}
			gap += widths[i] - columns(cell.Text) + 2
		}
		text.WriteByte('\n')
	}
	return text.String()
}
