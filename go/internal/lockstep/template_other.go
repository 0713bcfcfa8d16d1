//go:build !linux

package lockstep

// awaitLife makes no copies here. The simulator starts the program anew for each life.
func awaitLife() {}
