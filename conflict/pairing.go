package conflict

import "sort"

// pairing links items of an old sequence one to one with items of a new one.
type pairing struct {
	newOf []int // for each old item its partner, or none
	oldOf []int // for each new item its partner, or none
}

func newPairing(oldCount, newCount int) pairing {
	return pairing{unmatched(oldCount), unmatched(newCount)}
}

func (p pairing) link(o, n int) { p.newOf[o], p.oldOf[n] = n, o }

func (p pairing) unlink(o, n int) { p.newOf[o], p.oldOf[n] = none, none }

// keys says what the items are compared by. Key 0 matches nothing.
type keys struct{ old, new []uint64 }

func keysOf(old, edited []Line, key func(*Line) uint64) keys {
	all := make([]uint64, 0, len(old)+len(edited))
	for _, lines := range [][]Line{old, edited} {
		for i := range lines {
			all = append(all, key(&lines[i]))
		}
	}
	return keys{all[:len(old)], all[len(old):]}
}

func byGist(l *Line) uint64 { return l.gist }
func byID(l *Line) uint64   { return l.id }

// byOrigin is offset by one because 0 is a valid origin.
func byOrigin(l *Line) uint64 { return l.Origin + 1 }

// byIDAndGist matches equal messages, but only those that have an id.
func byIDAndGist(l *Line) uint64 {
	if l.id == 0 {
		return 0
	}
	return l.gist
}

// match links free items with equal keys, wherever they stand, in linear time.
// It follows Heckel (1978): keys that occur once on each side are sure, and
// repeated keys go with their neighbours. A general diff would be quadratic on
// identical or reordered lines.
func (p pairing) match(k keys) {
	p.grow(k)
	p.matchUnique(k)
	p.grow(k)
	p.growBackward(k)
	p.matchInOrder(k)
}

func (p pairing) linkIfEqual(k keys, o, n int) {
	if o >= 0 && o < len(k.old) && p.newOf[o] == none && p.oldOf[n] == none && k.old[o] == k.new[n] && k.new[n] != 0 {
		p.link(o, n)
	}
}

// grow extends the start of the sequences, and each link, to the items that follow.
func (p pairing) grow(k keys) {
	for n := range k.new {
		if n == 0 {
			p.linkIfEqual(k, 0, 0)
		} else if o := p.oldOf[n-1]; o != none {
			p.linkIfEqual(k, o+1, n)
		}
	}
}

// growBackward extends the end of the sequences, and each link, to the items before.
func (p pairing) growBackward(k keys) {
	following := len(k.old)
	for n := len(k.new) - 1; n >= 0; n-- {
		p.linkIfEqual(k, following-1, n)
		following = p.oldOf[n]
	}
}

func (p pairing) matchUnique(k keys) {
	olds := soleIndexes(k.old, p.newOf)
	if len(olds) == 0 {
		return
	}
	for key, n := range soleIndexes(k.new, p.oldOf) {
		if o, ok := olds[key]; ok && o != none && n != none {
			p.link(o, n)
		}
	}
}

// soleIndexes maps the key of each free item to its index, or to none if it repeats.
func soleIndexes(keys []uint64, partners []int) map[uint64]int {
	sole := map[uint64]int{}
	for i, key := range keys {
		if key == 0 || partners[i] != none {
			continue
		}
		if _, repeats := sole[key]; repeats {
			i = none
		}
		sole[key] = i
	}
	return sole
}

// matchInOrder links the first free occurrence of a key on each side, then the second, and so on.
func (p pairing) matchInOrder(k keys) {
	first := map[uint64]int{}
	next := make([]int, len(k.old))
	for o := len(k.old) - 1; o >= 0; o-- {
		if key := k.old[o]; key != 0 && p.newOf[o] == none {
			next[o] = first[key] - 1
			first[key] = o + 1
		}
	}
	for n, key := range k.new {
		if p.oldOf[n] != none {
			continue
		}
		if o := first[key] - 1; o != none {
			p.link(o, n)
			first[key] = next[o] + 1
		}
	}
}

// moved marks the fewest linked new items without which both sides are in the
// same order. Given the choice, it takes the later ones to have moved.
func (p pairing) moved() []bool {
	moved := make([]bool, len(p.oldOf))
	before := make([]int, len(p.oldOf))
	var ends []int // ends[k] is the best last item of an ascending chain of k+1
	last := none
	for n, o := range p.oldOf {
		if o == none {
			continue
		}
		moved[n], before[n] = true, none
		k := len(ends)
		if k > 0 && p.oldOf[ends[k-1]] > o {
			k = sort.Search(k, func(i int) bool { return p.oldOf[ends[i]] > o })
			ends[k] = n
		} else {
			ends, last = append(ends, n), n
		}
		if k > 0 {
			before[n] = ends[k-1]
		}
	}
	for n := last; n != none; n = before[n] {
		moved[n] = false
	}
	return moved
}
