package plaintext

import "testing"

func TestEllipsizeEndsAtRuneBoundary(t *testing.T) {
	for limit, expected := range map[int]string{4: "…", 5: "é…", 7: "éé…", 8: "éééé"} {
		if actual := Ellipsize("éééé", limit); actual != expected {
			t.Errorf("limit %d: got %q, expected %q", limit, actual, expected)
		}
	}
}
