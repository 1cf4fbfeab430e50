package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sideboard/sideboard/internal/testrig"
)

type scale struct {
	Members []int `default:"100000,1000000,10000000" help:"The sizes to run, each at least 11."`
	Shards  int   `default:"48" help:"The board's score_shards."`
	Samples int   `default:"10000" help:"How many windows to hold against an independent sort."`
}

// member has the time of their one gift in their number, which so breaks ties.
type member struct{ number, score int }

type site struct {
	t                testrig.TB
	redis            *testrig.RedisGroup
	backend, sidecar *testrig.Sideboard
	random           *rand.Rand
	// members are in rank order once loaded.
	members []member
}

func (c *scale) Run() error {
	for _, size := range c.Members {
		if err := within(func(t testrig.TB) { c.measure(t, size) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *scale) measure(t testrig.TB, size int) {
	db := testrig.MariaDB(t, "--innodb-buffer-pool-size=6G", "--innodb-log-file-size=1G").NewDatabase(t)
	s := &site{t: t, redis: testrig.RedisCluster(t, "--slowlog-max-len", "100000"), random: rand.New(rand.NewPCG(1, 1))}
	s.backend = testrig.Backend(t, "--db", db, "--redis", s.redis.URL)
	s.sidecar = testrig.Sidecar(t, "--backend", s.backend.URL, "--redis", s.redis.URL, "--hot-threshold", "0")
	s.backend.Put("/admin/boards/all", fmt.Sprintf(`{"score_shards":%d}`, c.Shards)).Want(http.StatusCreated)
	report("members", "%d in %d shards", size, c.Shards)

	began := time.Now()
	s.load(size)
	report("load through the sidecar", "%v a member", time.Since(began)/time.Duration(size))
	times, fromRedis := s.sample(c.Samples)
	report("windows equal to a sort", "%d, of which %d from Redis", len(times), fromRedis)
	report("deep read", "median %v, p99 %v", percentile(times, 50), percentile(times, 99))

	report("rebuild", "%v a member", s.rebuild()/time.Duration(size))
	s.reportRedis()
	s.reportSQL(db)

	for _, master := range s.redis.Masters {
		master.Kill()
	}
	times, _ = s.sample(7) // too few for the backend to make a copy of its own
	report("deep read with Redis down", "median %v", percentile(times, 50))
}

// load gives half the members 0, and the rest a long tail that drifts upward.
func (s *site) load(size int) {
	var writes []string
	for n := range size {
		m := member{n, int((1+float64(n)/float64(size))/(s.random.Float64()+1e-9)) - 1}
		if n%2 == 0 {
			m.score = 0
		}
		s.members = append(s.members, m)
		const write = `{"rank_id":"all","item_id":%d,"idempotency_key":"%[1]d","score":%d,"timestamp":%d}`
		writes = append(writes, fmt.Sprintf(write, firstID+n, m.score, 1_600_000_000+n))
		if len(writes) == 1000 || n == size-1 {
			testrig.Eventually(s.t, func() error {
				if reply := s.sidecar.Post("/api/score/batch", `{"writes":[`+strings.Join(writes, ",")+`]}`); reply.Status != http.StatusOK {
					return fmt.Errorf("a batch was answered with %.300s", reply.Body)
				}
				return nil
			})
			writes = writes[:0]
		}
	}
	slices.SortFunc(s.members, func(a, b member) int { return cmp.Or(b.score-a.score, a.number-b.number) })
}

type item struct {
	Rank  int    `json:"rank"`
	ID    string `json:"item_id"`
	Score int    `json:"score"`
}

func (s *site) item(index int) item {
	return item{index + 1, strconv.Itoa(firstID + s.members[index].number), s.members[index].score}
}

func isFromRedis(reply testrig.Reply) bool {
	return strings.HasSuffix(reply.Header.Get("Cache-Status"), "detail=redis")
}

func (s *site) sample(n int) (times []time.Duration, fromRedis int) {
	const width = 11
	for range n {
		index, began := s.random.IntN(len(s.members)), time.Now()
		reply := s.sidecar.Get("/api/rank/position?rank_id=all&item_id=" + s.item(index).ID).Want(http.StatusOK)
		if times = append(times, time.Since(began)); isFromRedis(reply) {
			fromRedis++
		}
		var got struct {
			Item   item   `json:"item"`
			Around []item `json:"around"`
		}
		reply.Decode(&got)
		var want []item
		for i := range width {
			want = append(want, s.item(max(min(index-width/2, len(s.members)-width), 0)+i))
		}
		if got.Item != s.item(index) || !slices.Equal(got.Around, want) {
			s.t.Fatalf("rank %d is answered with %s, want %v", index+1, reply.Body, want)
		}
	}
	return times, fromRedis
}

// rebuild empties Redis, and times how long the sub-board takes to be read from there again.
func (s *site) rebuild() time.Duration {
	for _, master := range s.redis.Masters {
		s.redis.Client(master).FlushAllAsync(context.Background())
	}
	began := time.Now()
	for !isFromRedis(s.sidecar.Get("/api/rank/range?rank_id=all")) {
		if time.Sleep(20 * time.Millisecond); time.Since(began) > time.Hour {
			s.t.Fatalf("the sub-board was not rebuilt")
		}
	}
	return time.Since(began)
}

func (s *site) reportRedis() {
	ctx := context.Background()
	var loads []int64
	var bytes, slow int64
	for _, master := range s.redis.Masters {
		client := s.redis.Client(master)
		slow += int64(len(client.SlowLogGet(ctx, -1).Val()))
		var rows int64
		for _, key := range client.Keys(ctx, "sideboard:*").Val() {
			if bytes += client.MemoryUsage(ctx, key, 0).Val(); strings.HasSuffix(key, ":rows") {
				rows += client.ZCard(ctx, key).Val()
			}
		}
		loads = append(loads, rows)
	}
	size := float64(len(s.members))
	report("fullest master", "%.2f of its share", float64(slices.Max(loads))*float64(len(loads))/size)
	report("Redis", "%.0f B a member", float64(bytes)/size)
	report("Redis commands over 10 ms", "%d", slow)
}

func (s *site) reportSQL(url string) {
	db := testrig.OpenSQL(s.t, url)
	for _, table := range []string{"members", "ledger"} {
		var bytes int
		_, err := db.Exec("ANALYZE TABLE " + table)
		const query = "SELECT data_length + index_length FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?"
		if err = cmp.Or(err, db.QueryRow(query, table).Scan(&bytes)); err != nil {
			s.t.Fatalf("measure %s: %v", table, err)
		}
		report("SQL table "+table, "%d B a row", bytes/len(s.members))
	}
}
