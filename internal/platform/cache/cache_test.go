package cache

import (
	"errors"
	"testing"
)

func TestItKeepsTheNewestValueAndStaysWithinItsLimit(t *testing.T) {
	c := New[int](10, func(size int) int { return size })
	for key := range 100 {
		c.Add(key, 3)
		c.Add(key, 9) // It has a value already.
		if value, found := c.Get(key); !found || value != 3 || len(c.values) != min(key+1, 3) {
			t.Fatalf("after adding %d, it has %v", key, c.values)
		}
	}
}

func TestOnlyAReadThatWorkedIsKept(t *testing.T) {
	c, failure := New[string](10, func(int) int { return 1 }), errors.New("no")
	fails := func() (int, error) { return 0, failure }
	if _, err := c.GetOrRead("a", fails); !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
	for _, read := range []func() (int, error){func() (int, error) { return 7, nil }, fails} {
		if value, err := c.GetOrRead("a", read); value != 7 || err != nil {
			t.Errorf("it gives %d, %v", value, err)
		}
	}
}
