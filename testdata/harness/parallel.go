package harness

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strconv"
)

// WidenParallel runs more tests at once than there are cores, since tests of a
// sandbox spend much of their time waiting. Call it from TestMain; -parallel still wins.
func WidenParallel() {
	const testsPerCore, collectorPercent = 3, 400
	debug.SetGCPercent(collectorPercent)
	if err := flag.Set("test.parallel", strconv.Itoa(testsPerCore*runtime.GOMAXPROCS(0))); err != nil {
		panic(err) // it was not called from a test binary
	}
}
