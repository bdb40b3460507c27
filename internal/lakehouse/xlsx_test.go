package lakehouse

import (
	"fmt"
	"os"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

const workbooks = `
import datetime as dt, openpyxl
from openpyxl.utils.datetime import CALENDAR_MAC_1904

def orders(name, title=False, **settings):
    book = openpyxl.Workbook()
    for setting in settings.items():
        setattr(book, *setting)
    sheet = book.active
    if title:
        sheet.append(["Orders, March"])
        sheet.merge_cells("A1:D1")
        sheet.append([])
    sheet.append(["Order ID", "Zip", "Placed", "Shipped", "Price", "Share", "Paid", "Note"])
    sheet.append(["007", 501, dt.date(2025, 3, 4), dt.datetime(2025, 3, 5, 10, 30, 15), 1234.5, 1.1 * 3, True, 'a, "b"\nc'])
    if title:
        sheet.append([])
    sheet.append(["012", 90210, dt.date(2025, 4, 3), None, -20, 0.255, False])
    for row in sheet.iter_rows(min_row=2):
        row[1].number_format, row[4].number_format, row[5].number_format = "00000", '"$"#,##0.00;("$"#,##0.00)', "0%"
        row[2].number_format = "dd/mm/yyyy"
    other = book.create_sheet("Stock")
    for row in ["Item", "Count"], ["nut", 3], ["bolt", "#DIV/0!"], ["washer", 5]:
        other.append(row)
    book.create_sheet("Sums").append(["=1+1"])
    book.save(name)

orders("plain.xlsx")
orders("titled.xlsx", title=True)
orders("mac.xlsx", epoch=CALENDAR_MAC_1904)
orders("iso.xlsx", iso_dates=True)

book = openpyxl.Workbook()
book.active.append(["Exported on Monday"])
prices = book.create_sheet("Prices")
for row in ["Item", "Price"], ["a", "1.234,5"], ["b", "2.469"], ["c", 3.125]:
    prices.append(row)
book.save("typed.xlsx")
`

func TestWorkbooks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pythonPrints(t, dir, nil, "-c", workbooks)
	database := Serve(t, dir).Database
	const declared = "(order_id text, zip text, placed date, shipped timestamp, price numeric, share numeric, paid boolean, note text)"
	expectOrders := func(c Connection, source string) {
		c.T.Helper()
		c.Expect("SELECT order_id, zip, placed, shipped, price, share, paid, note FROM "+source+" ORDER BY 1",
			"007|00501|2025-03-04|2025-03-05 10:30:15|1234.5|3.3|t|a, \"b\"\nc", "012|90210|2025-04-03||-20|0.255|f|")
	}

	for _, name := range []string{"plain", "titled", "mac", "iso"} {
		t.Run(name+" has what its cells show", func(t *testing.T) {
			c := database.Connect(t)
			c.Query(fmt.Sprintf("CREATE SOURCE %s %s FROM FILES '%[1]s.xlsx'", name, declared))
			expectOrders(c, name)
			expectOrders(c, "read_files('"+name+".xlsx')")
			c.Expect("SELECT DISTINCT pg_typeof(placed), pg_typeof(shipped), pg_typeof(paid) FROM read_files('"+name+".xlsx')",
				"date|timestamp without time zone|boolean")
			c.Expect("SELECT reason FROM freshet.source_errors")
		})
	}

	t.Run("a sheet is chosen by name, and a bad cell costs its row", func(t *testing.T) {
		c := database.Connect(t)
		c.Query("CREATE SOURCE stock (item text, count int) FROM FILES 'plain.xlsx' FORMAT XLSX WITH (sheet = 'stock')")
		c.Expect("SELECT * FROM stock ORDER BY count", "nut|3", "washer|5")
		Contains(t, c.Query("SELECT location, reason FROM freshet.source_errors WHERE source = 'stock'"), "plain.xlsx:3|", "#DIV/0!")
		for with, want := range map[string]string{
			"sheet = 'Other'": `its sheets are "Sheet", "Stock", "Sums"`, "sheet = 'Sums'": "cell A1", "delimiter = ';'": "unknown option",
		} {
			_, err := c.Try("CREATE SOURCE wrong FROM FILES 'plain.xlsx' WITH (" + with + ")")
			Contains(t, fmt.Sprint(err), want)
		}
	})

	t.Run("what is in doubt is settled by an option", func(t *testing.T) {
		c := database.Connect(t)
		_, err := c.Try("CREATE SOURCE typed FROM FILES 'typed.xlsx'")
		Contains(t, fmt.Sprint(err), `"Prices" has a table`, "option sheet")
		_, err = c.Try("CREATE SOURCE typed FROM FILES 'typed.xlsx' WITH (sheet = 'Prices')")
		Contains(t, fmt.Sprint(err), `"2.469"`, "option decimal")
		c.Query("CREATE SOURCE typed FROM FILES 'typed.xlsx' WITH (sheet = 'Prices', decimal = ',')")
		c.Expect("SELECT price FROM typed ORDER BY item", "1234.5", "2469", "3.125")
	})

	t.Run("a workbook is followed as it is saved", func(t *testing.T) {
		c, whole := database.Connect(t), Read(t, dir+"/plain.xlsx")
		Write(t, dir+"/inbox/orders.xlsx", whole[:len(whole)/2])
		Write(t, dir+"/inbox/~$orders.xlsx", "the lock of a workbook that is open")
		c.Query("CREATE SOURCE inbox " + declared + " FROM FILES 'inbox'")
		c.Expect("SELECT * FROM inbox")
		const causes = "SELECT reason FROM freshet.source_errors WHERE source = 'inbox'"
		Contains(t, c.Query(causes), "cut short")
		Check(t, os.Rename(dir+"/titled.xlsx", dir+"/inbox/orders.xlsx"))
		c.Query("SYNC SOURCE inbox")
		expectOrders(c, "inbox")
		c.Expect(causes)
	})
}
