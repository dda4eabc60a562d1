package models

import (
	"encoding/json/v2"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func newCatalogText(t testing.TB, catalog string, isEscaped bool) catalogText {
	if isEscaped {
		row, err := json.Marshal(map[string]string{"body": catalog})
		if err != nil {
			t.Fatal(err)
		}
		catalog = string(row)
	}
	return catalogText{io.NewSectionReader(strings.NewReader(catalog), 0, int64(len(catalog))), isEscaped}
}

func TestFindModelsEqualsFullParse(t *testing.T) {
	const template = `{"reseller":{"name":"acme","doc":"say \"acme\":{\"models\":{}}","padding":"PADDING",
		"models":{"acme":{"options":{"acme":{"a":1}}}}},` + "\r\n" + ` "acme" : {"models" : {"large":{"name":"LONG"}}, "id":"acme"},
		"not-acme":{"models":{"x":{}}},"é\"":{"models":{"y":{}}},"empty":{},"last":{"models":{"z":{}}}}`
	// The padding moves the key across the end of the search buffer, and the escapes across the ends of the windows.
	for shift := range 260 {
		padding := strings.Repeat("x", searchBufferBytes-shift)
		long := strings.Repeat("y", shift) + strings.Repeat(`\"}\\é\u00e9`, 200)
		catalog := strings.NewReplacer("PADDING", padding, "LONG", long).Replace(template)
		for _, isEscaped := range []bool{false, true} {
			text := newCatalogText(t, catalog, isEscaped)
			for _, provider := range []string{"reseller", "acme", "not-acme", `é"`, "empty", "last", "models", "missing"} {
				expected := gjson.Get(catalog, gjson.Escape(provider)+".models").Raw
				actual, err := text.findModels(provider)
				if err != nil || actual.Raw != expected {
					t.Fatalf("shift %d, isEscaped %t, provider %s: got %.80q, %v; expected %.80q", shift, isEscaped, provider, actual.Raw, err, expected)
				}
			}
		}
	}
}

func TestFindModelsIgnoresTruncatedProvider(t *testing.T) {
	models, err := newCatalogText(t, `{"acme":{"models":{"large":{"limit":{"context":12`, false).findModels("acme")
	if err != nil || models.Exists() {
		t.Errorf("got %q, %v; expected no models", models.Raw, err)
	}
}
