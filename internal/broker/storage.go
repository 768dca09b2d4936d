package broker

import "context"

// Storage says how many bytes the server may yet store, and of how many. Its own
// limit dates from its start, so this also asks the disk, which others may fill.
func (b *Broker) Storage(context.Context) (free, total int64, err error) {
	usage, err := b.server.Jsz(nil)
	if err != nil {
		return 0, 0, err
	}
	total = usage.Config.MaxStore
	onDisk, err := DiskFree(b.opts.Dir)
	return min(total-int64(usage.Store), onDisk), total, err
}
