package sysrand

import _ "unsafe" // for go:linkname

//go:linkname settleRandom runtime.settleRandom
func settleRandom() uint64

func settleRead(b []byte) {
	for i := range b {
		b[i] = byte(settleRandom())
	}
}
