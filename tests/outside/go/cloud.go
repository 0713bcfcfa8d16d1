package main

import (
	"fmt"
	"maps"
	"math/rand"
	"net/http"
)

type Cloud struct {
	// The owner of each bucket, by its id.
	Buckets map[string]string `json:"buckets"`
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	owner := r.URL.RawQuery
	switch r.Method {
	case http.MethodPost:
		id := fmt.Sprintf("%016x", rand.Uint64())
		c.Buckets[id] = owner
		fmt.Fprint(w, id)
	case http.MethodDelete:
		maps.DeleteFunc(c.Buckets, func(_, other string) bool { return other == owner })
	default:
		for id, other := range c.Buckets {
			if other == owner {
				fmt.Fprint(w, id)
				return
			}
		}
	}
}
