package document

import (
	"container/list"
	"crypto/sha256"
	"sync"
)

// recent spares parsing a document again for its retraction, or for another view.
var recent = cache{limit: 16 << 20}

// cache keeps the texts that were used last, up to a limit in bytes.
type cache struct {
	mutex       sync.Mutex
	limit, size int
	byKey       map[cacheKey]*list.Element
	order       list.List
}

type cacheKey struct{ data, extension [sha256.Size]byte }

type cacheEntry struct {
	key  cacheKey
	text string
}

func (e cacheEntry) size() int {
	const overhead = 256
	return len(e.text) + overhead
}

func (c *cache) get(data []byte, extension string, read func() (string, error)) (string, error) {
	key := cacheKey{sha256.Sum256(data), sha256.Sum256([]byte(extension))}
	if text, ok := c.find(key); ok {
		return text, nil
	}
	text, err := read()
	if err == nil {
		c.add(cacheEntry{key, text})
	}
	return text, err
}

func (c *cache) find(key cacheKey) (string, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	element, ok := c.byKey[key]
	if !ok {
		return "", false
	}
	c.order.MoveToFront(element)
	return element.Value.(cacheEntry).text, true
}

func (c *cache) add(entry cacheEntry) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byKey == nil {
		c.byKey = map[cacheKey]*list.Element{}
	}
	if c.byKey[entry.key] != nil || entry.size() > c.limit {
		return
	}
	c.byKey[entry.key] = c.order.PushFront(entry)
	for c.size += entry.size(); c.size > c.limit; {
		oldest := c.order.Remove(c.order.Back()).(cacheEntry)
		delete(c.byKey, oldest.key)
		c.size -= oldest.size()
	}
}
