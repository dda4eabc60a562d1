package tmux

import "testing"

// nestedLayout was printed by tmux 3.3a.
const nestedLayout = "d67e,80x24,0,0{40x24,0,0,0,39x24,41,0[39x12,41,0,1,39x11,41,13,2]}"

func TestLayoutRoundTrips(t *testing.T) {
	root := parseLayout(nestedLayout)
	actual := root.resize(200, 60).resize(80, 24).formatLayout()
	if actual != nestedLayout {
		t.Errorf("layout = %s, expected %s", actual, nestedLayout)
	}
}

func TestParseLayoutRejectsOtherForms(t *testing.T) {
	for _, layout := range []string{"", `{"V":2,"L":{"t":"p","w":140}}`, nestedLayout[:30], nestedLayout + "x", "0,80x24,0,0{"} {
		if parseLayout(layout) != nil {
			t.Errorf("parseLayout(%q) succeeded", layout)
		}
	}
}
