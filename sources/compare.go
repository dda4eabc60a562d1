package sources

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// MaxVersion returns the higher of two dotted versions.
func MaxVersion(a, b string) string {
	if cmp.Or(CompareVersions(b, a), comparePrereleases(b, a)) > 0 {
		return b
	}
	return a
}

// CompareVersions compares dotted versions numerically. A prerelease, such as 1.2.0-alpha.3,
// equals its release, because it already has that release's formats.
func CompareVersions(a, b string) int {
	a, _, _ = strings.Cut(a, "-")
	b, _, _ = strings.Cut(b, "-")
	return compareComponents(a, b)
}

// comparePrereleases orders two versions of one release. The release itself is the highest.
func comparePrereleases(a, b string) int {
	_, suffixA, _ := strings.Cut(a, "-")
	_, suffixB, _ := strings.Cut(b, "-")
	if suffixA == "" || suffixB == "" {
		return cmp.Compare(len(suffixB), len(suffixA))
	}
	return compareComponents(suffixA, suffixB)
}

func compareComponents(a, b string) int {
	for a != b {
		var partA, partB string
		partA, a, _ = strings.Cut(a, ".")
		partB, b, _ = strings.Cut(b, ".")
		order := compareComponent(partA, partB)
		if order != 0 {
			return order
		}
	}
	return 0
}

// compareComponent orders numbers by value, and words such as alpha and beta alphabetically.
func compareComponent(a, b string) int {
	numberA, errA := strconv.Atoi(a)
	numberB, errB := strconv.Atoi(b)
	if errA != nil || errB != nil {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(numberA, numberB)
}

// MaxTime returns the later of two times.
func MaxTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
