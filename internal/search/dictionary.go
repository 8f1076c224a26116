package search

// dictionary numbers a segment's terms in the order that they were first met. Most terms are
// short enough to be packed into an integer key, which spares a lookup the cache miss of
// reading a string. Those misses are much of the time that a start takes.
type dictionary struct {
	short map[uint64]uint32
	long  map[string]uint32
	// unused counts the IDs of the terms that a [Snapshot] left out.
	unused int
}

func newDictionary() dictionary {
	return dictionary{short: map[uint64]uint32{}, long: map[string]uint32{}}
}

// pack gives each term of up to eight bytes a number of its own, since no term
// holds a NUL.
func pack[T string | []byte](term T) (key uint64, fits bool) {
	if len(term) > 8 {
		return 0, false
	}
	for i := range len(term) {
		key = key<<8 | uint64(term[i])
	}
	return key, true
}

func (d dictionary) find(term string) (id uint32, ok bool) {
	if key, fits := pack(term); fits {
		id, ok = d.short[key]
	} else {
		id, ok = d.long[term]
	}
	return id, ok
}

// intern returns a term's ID, giving it the next if it has none.
func (d dictionary) intern(term []byte) (id uint32) {
	key, fits := pack(term)
	var ok bool
	if fits {
		if id, ok = d.short[key]; !ok {
			id = uint32(d.len())
			d.short[key] = id
		}
	} else if id, ok = d.long[string(term)]; !ok {
		id = uint32(d.len())
		d.long[string(term)] = id
	}
	return id
}

func (d dictionary) len() int { return len(d.short) + len(d.long) + d.unused }
