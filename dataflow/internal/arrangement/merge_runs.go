package arrangement

// MergeRuns is Merge for the entries of one worker, each with its run, and sets what the runs say of their groups.
// Groups that stay one leaf share a hold of the lock, since taking it waits for every earlier write to reach the cache.
func (h *Handle) MergeRuns(entries []Entry, changes *Changes, runs []Run) error {
	h.prefetchPages(entries, changes, runs)
	for next := 0; next < len(entries); next++ {
		merged, err := h.mergeLeaves(entries[next:], changes, runs[next:])
		if next += merged; err != nil || next == len(entries) {
			return err
		}
		e, run := &entries[next], &runs[next]
		run.WasEmpty = len(e.Value) == 0
		group, err := h.Merge(e, changes, int(run.First), int(run.End))
		if err != nil {
			return err
		}
		run.IsEmpty, run.IsCrowded = len(group) == 0, Count(group) > 1
	}
	return nil
}

// mergeLeaves returns how many of the entries it has merged, which is up to the first that has pages or needs them.
func (h *Handle) mergeLeaves(entries []Entry, changes *Changes, runs []Run) (merged int, err error) {
	part, warmed, m := h.own.partitionOf(entries[0].position), h.warming(), merger{h: h, changes: changes}
	if h.leaf == nil {
		h.leaf = Scratch()
	}
	part.lockForStep()
	defer part.mutex.Unlock()
	for i := range entries {
		e, run := &entries[i], &runs[i]
		height, _, items := readRoot(e.Value)
		if height > 0 || run.Len() > pageSize/4 {
			return i, nil
		}
		if h.leaf, err = m.rebuildLeaf(append(h.leaf[:0], 0), items, int(run.First), int(run.End)); err != nil || len(h.leaf) > 1+pageSize {
			return i, err
		}
		group := h.leaf
		run.WasEmpty, run.IsEmpty, run.IsCrowded = len(e.Value) == 0, len(group) == 1, false
		if run.IsEmpty {
			group = nil
		} else {
			_, count, only := OnlyItem(group)
			run.IsCrowded = !only || count > 1
		}
		h.Touched++
		h.own.put(part, e, group, h.clock, warmed)
	}
	return len(entries), nil
}

// prefetchPages asks for the page under each root that its run begins in.
func (h *Handle) prefetchPages(entries []Entry, changes *Changes, runs []Run) {
	var pages [FetchSize]position
	count := 0
	for i := 0; i < len(entries) && count < len(pages) && len(entries) > 1; i++ {
		if height, _, children := readRoot(entries[i].Value); height > 0 {
			changed, _ := changes.At(int(runs[i].First))
			pages[count] = h.own.pagePosition(entries[i].Hash, pageOf(children, height, changed))
			count++
		}
	}
	if count > 0 {
		h.own.prefetchAt(pages[:count])
	}
}

// pageOf returns the child of a node that an item belongs in.
func pageOf(children []byte, height byte, wanted []byte) uint64 {
	var child item
	children = child.read(children, height)
	page := child.page
	for len(children) > 0 {
		if children = child.read(children, height); compareItems(wanted, child.bytes) < 0 {
			break
		}
		page = child.page
	}
	return page
}
