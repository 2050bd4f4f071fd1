package output

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"headroom/ui/internal/text"
)

func writeCSV[T, R any](out io.Writer, items []T, record func(T) R) error {
	table := csv.NewWriter(out)
	var blank R
	if err := writeRow(table, blank, func(key, _ gjson.Result) string { return key.Str }); err != nil {
		return err
	}
	for _, item := range items {
		err := writeRow(table, record(item), func(_, value gjson.Result) string { return csvCell(value) })
		if err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// writeRow makes a cell of each field of a record's JSON.
func writeRow[R any](table *csv.Writer, record R, cell func(key, value gjson.Result) string) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	var cells []string
	for key, value := range gjson.ParseBytes(encoded).ForEach {
		cells = append(cells, cell(key, value))
	}
	return table.Write(cells)
}

func csvCell(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null:
		return ""
	case value.Type != gjson.String:
		return text.Clean(value.Raw)
	}
	cell := text.Clean(value.Str)
	if looksLikeFormula(cell) { // a spreadsheet would run it
		return "'" + cell
	}
	return cell
}

func looksLikeFormula(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@") == 0
}
