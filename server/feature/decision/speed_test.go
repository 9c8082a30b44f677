package decision_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// history makes commits whose words and files follow Zipf's law: of 100,000, over a tenth change file 0.
type history struct {
	words, files *rand.Zipf
	made         int64
}

func word(rank uint64) string { return fmt.Sprintf("w%d", rank) }
func file(rank uint64) string { return fmt.Sprintf("src/p%d/f%d.go", rank%100, rank) }

func (h *history) next() wire.Commit {
	h.made++
	words := make([]string, 24)
	for i := range words {
		words[i] = word(h.words.Uint64())
	}
	at := time.Unix(1_500_000_000+600*h.made, 0)
	return wire.Commit{
		SHA: fmt.Sprintf("%040x", h.made), CommittedAt: at, Position: at.Unix(), Files: []string{file(h.files.Uint64()), file(h.files.Uint64()), file(h.files.Uint64())},
		Message: strings.Join(words[:6], " ") + "\n\nIt is so because " + strings.Join(words[6:], " "),
	}
}

func (h *history) grow(b *testing.B, c *client.Client, repositoryID string, to int64) {
	b.Helper()
	began, from := time.Now(), h.made
	for path := client.RepositoryPath(repositoryID); h.made < to; {
		for range 10 {
			var batch wire.CommitBatch
			for range 100 {
				batch.Commits = append(batch.Commits, h.next())
			}
			servertest.Must[wire.CommitsStored](b, c, "POST", path+"/commits", batch)
		}
		task := servertest.Must[wire.Task](b, c, "POST", path+"/index", nil)
		for poll := time.Tick(50 * time.Millisecond); !task.Status.Ended(); <-poll {
			task = servertest.Must[wire.Task](b, c, "GET", client.TaskPath(task.TaskID), nil)
		}
	}
	if status, err := c.Repository(b.Context(), repositoryID); err != nil || status.Decisions.Total != to {
		b.Fatalf("got %+v, %v", status, err)
	}
	b.Logf("indexed %d commits by rule in %s", to-from, time.Since(began).Round(time.Millisecond))
}

// BenchmarkQuestions asks over HTTP. B/op, which counts the node too, shows whether memory is flat.
func BenchmarkQuestions(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	h := &history{words: rand.NewZipf(random, 1.1, 2, 30_000), files: rand.NewZipf(random, 1.1, 4, 20_000)}
	node := servertest.Start(b, func(c *server.Config) { c.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	user := node.AddUser("Tester")
	c, person := user.Client, node.Enrol(user.EnrollURL).Client
	first := fmt.Sprintf("%040x", 1)
	id := servertest.Must[wire.OpenedRepository](b, c, "POST", "/repositories", wire.Checkout{Folder: "/app", Head: first, FirstCommit: first, Commits: 1}).RepositoryID
	type answer = wire.FoundDecisions
	why := func(path string) (answer, error) { return c.Why(b.Context(), wire.AskWhy{Path: path}) }
	check := func(files ...string) (answer, error) {
		return c.CheckChange(b.Context(), wire.PlannedChange{Files: files})
	}
	search := func(words ...string) (answer, error) {
		return c.SearchDecisions(b.Context(), wire.SearchDecisions{Query: strings.Join(words, " ")})
	}
	anyFile, anyWord := func() string { return file(h.files.Uint64()) }, func() string { return word(h.words.Uint64()) }

	for _, size := range []int64{1000, 100_000} {
		h.grow(b, c, id, size)
		for _, question := range []struct {
			name string
			ask  func() (answer, error)
		}{
			{"why", func() (answer, error) { return why(anyFile()) }},
			{"why-everything", func() (answer, error) { return why("src") }},
			{"check", func() (answer, error) { return check(anyFile(), anyFile(), anyFile()) }},
			{"check-busiest", func() (answer, error) { return check(file(0), file(1), file(2)) }},
			{"search", func() (answer, error) { return search(anyWord(), anyWord(), anyWord(), anyWord()) }},
			{"search-commonest", func() (answer, error) { return search("because", word(0), word(1), word(2), word(3), "absent") }},
		} {
			b.Run(fmt.Sprintf("%d/%s", size, question.name), timed(question.ask))
		}
		b.Run(fmt.Sprintf("%d/meaning", size), func(b *testing.B) {
			profile := servertest.Must[wire.ModelProfile](b, person, "POST", "/model-profiles", map[string]any{
				"provider": "openai", "model": "vectors", "baseUrl": servertest.ModelServer(b, scripted.Echo), "roles": []string{"embedding"},
			})
			defer servertest.Must[wire.Removed](b, person, "DELETE", "/model-profiles/"+profile.ProfileID, nil)
			for poll := time.Tick(time.Second); ; <-poll {
				if found, err := search("because"); err != nil {
					b.Fatal(err)
				} else if found.Mode == "hybrid" && found.Note == "" {
					break
				}
			}
			timed(func() (answer, error) { return search(anyWord(), anyWord(), anyWord(), anyWord()) })(b)
		})
	}
}

func timed(ask func() (wire.FoundDecisions, error)) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		var took []time.Duration
		found := 0
		for b.Loop() {
			began := time.Now()
			got, err := ask()
			if err != nil {
				b.Fatal(err)
			}
			took, found = append(took, time.Since(began)), found+len(got.Results)
		}
		slices.Sort(took)
		b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
		b.ReportMetric(float64(found)/float64(len(took)), "records/op")
	}
}
