package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentsview/sources"
	"agentsview/sources/monitor"
	"agentsview/sources/sourcetest"
)

func parseSettings(text string) *Settings {
	s := newDefaults(nil, &monitor.Monitor{Agents: []sources.Agent{sourcetest.FakeAgent{Name: "claude"}}})
	s.apply(gjson.Parse(text))
	return s
}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCaseSpacesAndQuotesAreIgnored(t *testing.T) {
	exact := parseSettings(`{"since":"12h30m","list":{"group":"state"},"status":{"names":true},"privacy":{"text":"hidden"},
		"remotes":["Box"],"sources":{"claude":{"enabled":false,"homes":["~/A"]}},"harness":{"limits":{"itemsPerSection":3}}}`)
	loose := parseSettings(`{"Since":"12 H 30m","LIST":{"group":"State"},"status.names":"True","Privacy":{"Text":" hidden "},
		"remotes":" Box","sources":{"Claude":{"enabled":"false","homes":"~/A"}},"harness":{"limits":{"itemspersection":"3"}}}`)
	if len(exact.Report.Problems) > 0 || !reflect.DeepEqual(exact, loose) {
		t.Fatalf("exact %+v\nloose %+v", exact, loose)
	}
}

func TestOnlyPrivacyErrorsFailClosed(t *testing.T) {
	for text, expected := range map[string]bool{
		`{"private":true}`: true, `{"privicy":{}}`: true, `{"pirvacy":1}`: true, `{"status":{"privacy":{}}}`: true,
		`{"status.privacy":1}`: true, `{"hideText":true}`: true, `{"redact":true}`: true, `{"paths":"x"}`: true,
		`{"privacy":true}`: true, `{"privacy":{"x":1}}`: true, `{"hide":true}`: true, `{"show_titles":false}`: true,
		`{"options":[{"privacy":1}]}`: true, `{"status":{"names":"hidden"}}`: true,
		`{"privacy":{"text":"hidden"},"privacy":{"text":"shown"}}`: true,

		`{"privacy":{"text":"shown","Text":"Shown"}}`: false, `{"privacy.paths":"full"}`: false, `{"hide":["s:x"]}`: false,
		`{"since":"1h","since":"2h"}`: false, `{"simce":"1h"}`: false, `{"sources":{"claude":{"path":"/a"}}}`: false,
		`{"status":{"colors":{"error":"red","primary":"red"}}}`: false,
	} {
		if parseSettings(text).FailedClosed != expected {
			t.Errorf("%s: expected FailedClosed %v", text, expected)
		}
	}
}

func TestUnknownKeySuggestsNearestKey(t *testing.T) {
	for key, expected := range map[string]string{
		"simce": "since", "private": "privacy", "paths": "privacy.paths", "status.colours": "status.colors",
		"status.privacy": "privacy", "sources.claud": "sources.claude",
	} {
		actual := parseSettings(`{"` + key + `":1}`).Report.Problems[0].Suggestion.String()
		if actual != expected {
			t.Errorf("%s: got %s, expected %s", key, actual, expected)
		}
	}
}

func TestReloaderPreservesPrivacyDuringSave(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cli.json")
	const private = `{"privacy":{"text":"hidden"},"hide":"via:sdk"}`
	assertNoError(t, os.WriteFile(path, []byte(private), 0o600))
	r := NewReloader(Load(t.Context(), []string{path}, &monitor.Monitor{}))
	now := time.Unix(1, 0)
	for length := range len(private) + 1 {
		assertNoError(t, os.WriteFile(path, []byte(private[:length]), 0o600))
		for range 2 {
			now = now.Add(time.Minute)
			s, _ := r.Next(t.Context(), now)
			if !s.Privacy.HideText || len(s.Hide) != 1 {
				t.Fatalf("%q reads as %+v", private[:length], s)
			}
		}
	}
	assertNoError(t, os.Remove(path))
	_, changed := r.Next(t.Context(), now)
	if changed {
		t.Fatal("a file that has just gone was taken up")
	}
	s, changed := r.Next(t.Context(), now.Add(saveGracePeriod))
	if !changed || s.Privacy.HideText {
		t.Fatalf("a file that stays away reads as %+v", s)
	}
}

func TestInvalidListKeepsDefault(t *testing.T) {
	defaults := parseSettings(`{}`)
	for _, text := range []string{
		`{"notify":["mesage"]}`, `{"notify":{}}`, `{"hide":["s:x"]}`,
		`{"remotes":["-x"]}`, `{"sources":{"claude":{"homes":["relative"]}}}`,
	} {
		actual := parseSettings(text)
		hasDefaultLists := reflect.DeepEqual(actual.Notify, defaults.Notify) && len(actual.Hide)+len(actual.Remotes)+len(actual.Homes) == 0
		if !hasDefaultLists || len(actual.Report.Problems) != 1 {
			t.Errorf("%s: got %+v, expected the default lists and one problem", text, actual)
		}
	}
	if len(parseSettings(`{"hide":["via:sdk","s:x"]}`).Hide) != 1 {
		t.Error("an invalid entry discarded a valid one")
	}
	if len(parseSettings(`{"notify":[]}`).Notify) != 0 {
		t.Error("an empty notify list kept the default")
	}
}
