package wire

import (
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Room is how many bytes an account may yet store in streams with so many replicas,
// and of how many. Both count every replica. total is not positive if there is no limit.
func Room(account *jetstream.AccountInfo, replicas int) (free, total int64) {
	replicas = max(replicas, 1)
	tier, total := account.Tier, account.Limits.MaxStore
	if own, tiered := account.Tiers[fmt.Sprint("R", replicas)]; tiered {
		tier, total = own, own.Limits.MaxStore*int64(replicas) // a tier's limit is for one copy
	}
	return total - int64(tier.Store), total
}

// Reserve is the room that is kept for runs under way: with less, routers refuse requests.
func Reserve(total int64) int64 { return min(total/10, 1<<30) }
