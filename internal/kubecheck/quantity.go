package kubecheck

import (
	"strconv"
	"strings"
)

// The merge must stay cheap to embed, so it does not link apimachinery to compare two quantities.
var scales = map[string]float64{
	"": 1, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
}

func parseQuantity(text string) (float64, bool) {
	digits := strings.TrimRight(text, "numkKMGTPEi")
	number, err := strconv.ParseFloat(digits, 64)
	scale, isKnown := scales[text[len(digits):]]
	return number * scale, err == nil && isKnown
}

// exceeds reports whether both are numbers or quantities, such as "500m" or "2Gi", and a is the greater.
func exceeds(a, b string) bool {
	const roundoff = 1e-12
	x, isQuantity := parseQuantity(a)
	y, isOtherQuantity := parseQuantity(b)
	return isQuantity && isOtherQuantity && x > y*(1+roundoff)
}
