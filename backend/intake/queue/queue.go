// Package queue reads messages from Kafka and NATS JetStream behind one interface.
//
// A message is delivered again, to this process or another of its group, until its batch is
// acknowledged. The package knows nothing of boards.
package queue

import (
	"context"
	"strings"
	"time"
)

const (
	// maxBatch is the most messages that one call of Next returns.
	maxBatch = 1000
	// takeover is how long a killed member's messages wait before another gets them.
	takeover = 10 * time.Second
	// leaveTimeout is how long Leave waits for a broker that does not answer.
	leaveTimeout = 3 * time.Second
)

// GroupSuffix is in no group that a URL names, so the groups made by adding to one with it are all distinct.
const GroupSuffix = "--"

// Queue is a topic or stream at a broker.
type Queue interface {
	// Name is "kafka/TOPIC" or "nats/STREAM". It holds no credentials.
	Name() string
	// Group is the consumer group that the URL asks for.
	Group() string
	// Join becomes a member of a group, which shares the messages and remembers its progress.
	Join(ctx context.Context, group string) (Member, error)
}

// Member is one process's place in a group. Lag may be called while Next runs.
type Member interface {
	// Next waits for messages. After an error the member must leave and join again.
	Next(ctx context.Context) (Batch, error)
	// Lag counts the messages that no member of the group has acknowledged.
	Lag(ctx context.Context) (int64, error)
	// Leave sends the last acknowledgements and hands the other messages back.
	Leave()
}

// Batch is the messages that were waiting.
type Batch struct {
	Messages []Message
	// Done acknowledges the batch if stored is true, and otherwise gives it up, after which the
	// member must leave. Call it once for each batch, in order: a Kafka offset covers all before it.
	Done func(stored bool)
	// Lost says that the broker has dropped messages, as after an unclean leader election. Reading goes on.
	Lost error
}

// Message is what a producer sent.
type Message struct {
	Body []byte
	// Attributes are the CloudEvents attributes sent as headers, without their prefix.
	Attributes map[string]string
	// Time is the broker's timestamp, which is the same on every delivery.
	Time time.Time
	// Origin finds the message at the broker, such as "kafka gifts/0@17".
	Origin string

	structured bool
}

// readHeader keeps a header whose name has the broker's prefix for CloudEvents attributes.
func (m *Message) readHeader(prefix, key, value string) {
	key = strings.ToLower(key)
	if key == "content-type" && strings.HasPrefix(strings.ToLower(value), "application/cloudevents") {
		m.structured = true
	} else if name, ok := strings.CutPrefix(key, prefix); ok {
		if m.Attributes == nil {
			m.Attributes = map[string]string{}
		}
		m.Attributes[name] = value
	}
}

// Binary reports whether Body is only an event's data, and Attributes the rest of it.
// A whole event may repeat its attributes in headers too.
func (m *Message) Binary() bool { return !m.structured && m.Attributes["specversion"] != "" }
