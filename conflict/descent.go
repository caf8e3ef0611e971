package conflict

// DerivesFrom reports whether a submitted document is nearer to candidate than
// to the writer's own view. It settles the base when the writer may or may not
// have had candidate: a child read it, or the writer overwrote it in place.
func DerivesFrom(submitted, candidate, own []byte) bool {
	return distance(submitted, candidate) < distance(submitted, own)
}

// distance counts the values that only one of two documents has under the same keys.
func distance(a, b []byte) (n int) {
	surplus := map[uint64]int{}
	for sign, text := range map[int][]byte{1: a, -1: b} {
		if doc, ok := parseDocument(string(text)); ok {
			tally(surplus, sign, doc.value, 0, 0)
		}
	}
	for _, count := range surplus {
		n += max(count, -count)
	}
	return n
}

func tally(counts map[uint64]int, sign int, v value, path uint64, depth int) {
	if depth == maxMergeDepth || !v.isObject() && !v.isArray() {
		counts[combine(path, v.gist)] += sign
		return
	}
	for _, m := range open(v).members {
		tally(counts, sign, m.value, combine(path, m.key), depth+1)
	}
}
