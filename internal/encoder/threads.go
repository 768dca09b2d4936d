package encoder

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/skillbus/skillbus/internal/tuning"
)

// threads starts one for each core, which the system runs only after the process's
// others. So encoding does not hold up a result, an approval or a direct call.
var threads = sync.OnceValue(func() chan<- func() {
	tasks := make(chan func(), tuning.Cores)
	for range tuning.Cores {
		go func() {
			runtime.LockOSThread()
			lowerPriority()
			for task := range tasks {
				task()
			}
		}()
	}
	return tasks
})

// parallel calls work with 0 to n-1, on every core, and waits for the calls.
func parallel(n int, work func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(n, tuning.Cores) {
		wg.Add(1)
		threads() <- func() {
			defer wg.Done()
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		}
	}
	wg.Wait()
}
