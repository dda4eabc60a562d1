package models_test

import (
	"testing"

	"agentsview/report/usage"
	"agentsview/sources/internal/models"
	"agentsview/sources/sourcetest"
)

func TestCatalogReadsNewestRowOfOpenCodeV2(t *testing.T) {
	const body = `{"acme":{"models":{
		"large-1.5":{"limit":{"context":123000},"cost":{"text":{
			"input":{"price":3,"cache":{"read":0.3,"write":{"5m":3.75,"1h":6}}},"output":{"price":15}}}},
		"speech":{"cost":{"text":{"input":{"unit":"character","price":3},"output":{"price":15}}}}}}}`
	h := sourcetest.New(t)
	db := h.NewOpenCodeDB("opencode.db")
	db.MustExec("CREATE TABLE kv (key text PRIMARY KEY, value text, time_updated integer)")
	db.MustExec(`INSERT INTO kv VALUES ('models-dev:v2:catalog','{"body":"{}"}',1),
		('models-dev:v2:catalog:0fdc',json_object('body',?),2), ('models-dev:v2:catalog:0fdc:meta','{}',3)`, body)
	machine := h.Machine(0)
	catalog := models.NewCatalog(machine).WithDatabases(t.Context(), machine)

	model := usage.Model{Provider: "acme", Name: "large-1.5"}
	window := catalog.FindContextWindow(model)
	if window != 123000 {
		t.Errorf("got the window %d, expected 123000", window)
	}
	expected := usage.Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75}
	price, found := catalog.FindPrice(model)
	if !found || price != expected {
		t.Errorf("got %+v, expected %+v", price, expected)
	}
	price, found = catalog.FindPrice(usage.Model{Provider: "acme", Name: "speech"})
	if found {
		t.Errorf("got %+v for a price per character, expected none", price)
	}
}
