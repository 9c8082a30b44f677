package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"clark/server/platform/media"
)

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestTextOfDocuments(t *testing.T) {
	t.Parallel()
	const printed = "Office figures\nCafé in São Paulo, final affluent offer.\n\nTiếng Việt có dấu.\n\nTea\t48\nCoffee\t29\n\fSecond page"
	for _, c := range []struct{ name, mediaType, want string }{
		{"printed.pdf", media.PDF, printed},
		{"rc4.pdf", media.PDF, printed},
		{"aes128.pdf", media.PDF, printed},
		{"aes256.pdf", media.PDF, printed},
		{"menu.docx", Word, "Menu\nCafé au lait\nTea\t48\nCoffee\t29\nThe end"},
		{"orders.xlsx", Workbook, "# Sheet \"Orders\"\nOrder,Customer,Date,Boxes,Total,Paid\nA-101,Café Zoë,2026-03-14,3,1234.5,true\n" +
			"A-102,\"Tea, Ltd\",2026-03-02,12,0.3,false\nA-103,Müller,2026-04-25,1500,-19.99,true\n"},
	} {
		if got, err := Read(t.Context(), c.mediaType, section(sample(t, c.name))); string(got.Data) != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", c.name, got.Data, err, c.want)
		}
	}
}

func TestUnreadableFilesSayWhy(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	if err := zip.NewWriter(&archive).Close(); err != nil {
		t.Fatal(err)
	}
	const scan = "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Kids[2 0 R 3 0 R]>>endobj 3 0 obj<</Type/Page>>endobj"
	for _, c := range []struct{ mediaType, content, want string }{
		{media.PDF, string(sample(t, "locked.pdf")), "needs a password"},
		{media.PDF, scan, "holds no text"},
		{media.PDF, "%PDF-1.4\n1 0 obj" + strings.Repeat("[", 100_000), "damaged"},
		{Workbook, string(sample(t, "orders.xlsx")[:900]), "damaged"},
		{Word, archive.String(), "no Word or Excel file"},
		{media.GIF, "GIF89a\xff\xff\xff\xff\x00\x00\x00", "65535×65535 pixels"},
		{media.Text, "\xcf\xf0\xe8\xe2\xe5\xf2 \xec\xe8\xf0", "save it as UTF-8"},
		{media.Text, "\xa3\xf3d\x9f i Wroc\xb3aw", "save it as UTF-8"},
	} {
		_, err := Read(t.Context(), c.mediaType, section([]byte(c.content)))
		if problem, _ := errors.AsType[UnreadableError](err); !strings.Contains(string(problem), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const (
		clean = "Item,Day,Price\nCafé,2026-03-14,1234.5\nTea,2026-03-02,-7\n"
		want  = "[Item Day Price] [[Café 2026-03-14 1234.5] [Tea 2026-03-02 -7]]"
	)
	wide := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
		return text
	}
	for name, content := range map[string]string{
		"clean":            clean,
		"mark and CRLF":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           wide(unicode.LittleEndian, unicode.UseBOM),
		"unmarked UTF-16":  wide(unicode.BigEndian, unicode.IgnoreBOM),
		"Windows-1252":     strings.ReplaceAll(clean, "é", "\xe9"),
		"decimal commas":   "sep=;\nItem;Day;Price\nCafé;14.03.2026;1.234,50 €\nTea;02.03.2026;-7,00 €\n",
		"American":         "Item,Day,Price\nCafé,3/14/2026,\"$1,234.50\"\nTea,3/2/2026,($7.00)\n",
		"title and totals": "Sales, March\n,,\nPrinted:,today\n" + clean + "Total,,1227.5\n\nSource: the till\n",
		"margins":          ",Item ,Day,Price,\n\n,Café,2026-03-14,1234.5,\n,,,,\n, Tea,2026-03-02,-7,\n",
		"units":            strings.Replace(clean, "\n", "\n,,EUR\n", 1),
		"fenced":           "```csv\n" + clean + "```\n",
		"JSON lines":       `{"Item":"Café","Day":"2026-03-14","Price":1234.5}` + "\n" + `{"Price":-7,"Item":"Tea","Day":"2026-03-02"}`,
	} {
		table, err := readTable(CSV, []byte(content), TableOptions{})
		if got := fmt.Sprint(table.Columns, table.Rows); got != want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestUnmarkedUTF16InAnyScript(t *testing.T) {
	t.Parallel()
	const want = "今日の会議は午後三時からです\n資料を持参してください\n"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(want))
		if got, err := decodeText(data); got != want || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestDoubtfulTablesAreNotGuessed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		content string
		options TableOptions
		want    string
	}{
		{"a;b\nx;1.234\n", TableOptions{}, `row 2 has 1.234 under "b", which could be 1.234 or 1234: give decimalMark`},
		{"a;b\nx;1.234\n", TableOptions{DecimalMark: "comma"}, "[[x 1234]]"},
		{"a,b\nx,01/02/2024\n", TableOptions{}, "could be 2024-02-01 or 2024-01-02: give dateOrder"},
		{"a,b\nx,01/02/2024\n", TableOptions{DateOrder: "mdy"}, "[[x 2024-01-02]]"},
		{"a,b\nx,1\ny,1,5\n", TableOptions{}, "line 3 has 3 cells"},
		{"a,b\n\"x,1\ny,2\n", TableOptions{}, "line 2 has a stray quote"},
		{"1,2\n3,4\n", TableOptions{}, "not the names of columns"},
		{"zip,b\n00501,1\n10001,2\n", TableOptions{}, "[[00501 1] [10001 2]]"},
		{"IP,Load\n192.168.100.200,1.250\n172.217.160.110,2.500\n", TableOptions{}, "[[192.168.100.200 1.25] [172.217.160.110 2.5]]"},
		{"Phone,Version\n912.345.678,1.10\n912.345.679,1.1\n", TableOptions{}, "[[912.345.678 1.10] [912.345.679 1.1]]"},
		{"a,b,c\n25%,$10,$1\n0.5,€20,2\n", TableOptions{}, `[[25% $10 1] [0.5 €20 2]] [The column "a" is text, because it mixes "25%" with "0.5".`},
		{"a,b\n1.234.567,1.250\n", TableOptions{}, `[[1234567 1250]] [In "b", 1.250 was read as 1250; decimalMark "point"`},
		{"a,b\n1.10,1.10\n", TableOptions{TextColumns: []string{"b"}}, "[[1.1 1.10]]"},
		{"a,b\n1,2\n", TableOptions{TextColumns: []string{"c"}}, `no column "c"`},
		{"Task,Owner,Due\nShip it,An,soon\nWrite docs,,\nFix login,,\n", TableOptions{}, `[Write docs  ] [Fix login  ]] [Row 4 ("Fix login") was kept`},
		{"a,b\nx,1\nSource: the till\n", TableOptions{}, "[[x 1]] [Row 3"},
		{"a,b\nx,1\nTotal sales,1\n", TableOptions{}, `("Total sales") was kept`},
		{"a,b\nx,1\nTotal sales,1\n", TableOptions{LastRow: 2}, "[[x 1]] []"},
		{"a,b\nx,1\nTotal,2\n", TableOptions{LastRow: 3}, "[[x 1] [Total 2]] []"},
		{",value\na,1.5\nb,2.5\n", TableOptions{}, "[Column 1 value] [[a 1.5] [b 2.5]]"},
		{",value\n0,1.5\n1,2.5\n", TableOptions{}, "[Column 1 value] [[0 1.5] [1 2.5]]"},
		{"Account,12345\nPeriod,March\n\nDate,Amount\n2026-03-01,5\n", TableOptions{}, "[Date Amount] [[2026-03-01 5]]"},
	} {
		table, err := readTable(CSV, []byte(c.content), c.options)
		if got := fmt.Sprint(table.Columns, table.Rows, table.Notes, err); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestPhotoIsShrunkAndTurnedUpright(t *testing.T) {
	t.Parallel()
	photo := image.NewGray(image.Rect(0, 0, 2*maxSide, 200))
	for i := range photo.Pix[:len(photo.Pix)/2] {
		photo.Pix[i] = 255
	}
	var encoded bytes.Buffer
	if err := jpeg.Encode(&encoded, photo, nil); err != nil {
		t.Fatal(err)
	}
	// Orientation 6: its white top is the right-hand side.
	const exif = "\xff\xd8\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	reading, err := Read(t.Context(), media.JPEG, section(append([]byte(exif), encoded.Bytes()[2:]...)))
	if err != nil {
		t.Fatal(err)
	}
	small, err := jpeg.Decode(bytes.NewReader(reading.Data))
	if err != nil || small.Bounds().Size() != image.Pt(100, maxSide) || reading.Width != 200 || bytes.Contains(reading.Data, []byte("Exif")) {
		t.Fatalf("got %v of a picture %d wide, %v", small.Bounds(), reading.Width, err)
	}
	if left, right := color.GrayModel.Convert(small.At(10, 10)), color.GrayModel.Convert(small.At(90, 10)); left.(color.Gray).Y > 10 || right.(color.Gray).Y < 245 {
		t.Errorf("left is %v and right %v, want black and white", left, right)
	}
}
