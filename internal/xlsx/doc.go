// Package xlsx turns one sheet of a workbook into CSV, which the FILES source then
// reads as it does any other. Excelize gives the cells' stored values. Its stream
// has neither their types nor their formats, and ends quietly at damage, so
// survey.go walks the sheet first. Start with csv.go.
package xlsx
