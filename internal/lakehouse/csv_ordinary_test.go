package lakehouse

import (
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// The tests of internal/format have each form by itself.
func TestFilesAsPeopleSaveThemGiveTheCleanRows(t *testing.T) {
	dir := Directory(t,
		"clean.csv", "name,zip,amount,due_day\nZoë,01234,1234.50,2024-03-04\nAl,00501,-7.25,\n",
		"german.csv", "Offene Posten;;;\r\n\r\nDue Day;NAME;Zip;Amount\r\n04.03.2024;Zo\xeb;01234;1.234,50 \x80\r\n;;;\r\nNA;Al;00501;-7,25 \x80",
		"ledger.tsv", "\ufeffName\tZip\tAmount\tDue Day\rZoë\t01234\t$1,234.50\tMarch 4th, 2024\rAl\t00501\t($7.25)\t#N/A\r",
		"export.json", `[{"Name":"Zo\u00eb","ZIP":"01234","amount":"1,234.50","due day":"4 Mar 2024"},{"amount":-7.25,"ZIP":"00501","Name":"Al"}]`)
	for _, file := range []string{"clean.csv", "german.csv", "ledger.tsv", "export.json"} {
		for _, columns := range []string{"", "(name text, zip text, amount numeric, due_day date)"} {
			Write(t, dir+"/job.sql", "CREATE SOURCE s "+columns+" FROM FILES '"+file+"'; SELECT name, zip, amount * 2 AS twice, due_day + 1 AS next FROM s ORDER BY 1;")
			Equal(t, file+" "+columns, Freshet(t, dir, "run", "job.sql", "--format", "csv").Exits(0).Stdout.String(),
				"name,zip,twice,next\nAl,00501,-14.50,\nZoë,01234,2469.00,2024-03-05\n")
		}
	}
}

func TestWhatIsNotReadIsNamedWithItsPlaceAndCause(t *testing.T) {
	dir := Directory(t,
		"in/ambiguous.json", `{"day":"2025-01-02"}`+"\n"+`{"day":"03/04/2025"}`+"\n",
		"in/deep.json", `{"day":"2025-01-01","x":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)+"}\n"+`{"day":"2025-01-03"}`+"\n",
		"job.sql", "CREATE SOURCE s (day date) FROM FILES 'in'; SELECT * FROM s ORDER BY 1;")
	p := Freshet(t, dir, "run", "job.sql", "--format", "csv").Exits(3)
	Equal(t, "rows", p.Stdout.String(), "day\n2025-01-02\n2025-01-03\n")
	Contains(t, p.Stderr.String(), "ambiguous.json:2: ", "set the option date_format", "deep.json:1: ", "the limit of 256 levels")
}
