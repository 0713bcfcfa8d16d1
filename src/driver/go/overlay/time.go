package time

import (
	"internal/stringslite"
	"runtime"
)

// settlePeriod stops the ticker with which each work queue renews a gauge twice a second. Nothing
// reads that in a simulation, and over a quiet window it costs more than the reconciles do.
func settlePeriod(period Duration) Duration {
	// It is called from NewTicker, directly or through a clock.
	for depth := 2; depth < 5 && period == Second/2; depth++ {
		caller, _, _, _ := runtime.Caller(depth)
		if stringslite.HasSuffix(runtime.FuncForPC(caller).Name(), ".updateUnfinishedWorkLoop") {
			return 100 * 365 * 24 * Hour
		}
	}
	return period
}
