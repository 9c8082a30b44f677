package bus

// State is how a bus is doing.
type State struct {
	Topics    int  // That have a subscriber on this node.
	Unsent    int  // Messages that wait for Redis.
	RedisDown bool // Never without Redis.
}

// State describes the bus now.
func (b *Bus) State() (state State) {
	if remote, ok := b.link.(interface{ state() State }); ok {
		state = remote.state()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	state.Topics = len(b.topics)
	return state
}

func (l *redisLink) state() State { return State{Unsent: len(l.outbox), RedisDown: l.down.Load()} }
