package run_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"clark/auth"
	"clark/db"
	"clark/db/dbtest"
	"clark/server/core/run"
	"clark/server/platform/bus"
	"clark/server/wire"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type fixture struct {
	t      *testing.T
	url    string
	db     *db.DB
	engine *run.Engine
	userID string
}

func setup(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, url: dbtest.URL(t)}
	f.db = dbtest.Open(t, f.url)
	f.userID = dbtest.AddUser(t, f.db)
	var err error
	if f.engine, err = run.New(run.Config{DB: f.db, Bus: bus.New(), Log: slog.New(slog.NewTextHandler(t.Output(), nil))}); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *fixture) work(work run.Work) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := f.engine.Run(ctx, map[string]run.Work{"test": work}, func() {}); err != nil {
			f.t.Error(err)
		}
	})
	f.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

func (f *fixture) begin() (begun run.Run) {
	const lane = "lane"
	f.t.Helper()
	err := f.db.LockedTx(f.t.Context(), f.userID, lane, func(tx *db.Tx) (err error) {
		begun, err = f.engine.Begin(f.t.Context(), tx, auth.Caller{UserID: f.userID}, run.Spec{Kind: "test", Lane: lane})
		return err
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return begun
}

func (f *fixture) stage(sql string) {
	f.t.Helper()
	if _, err := dbtest.Superuser(f.t, f.url).Exec(f.t.Context(), sql); err != nil {
		f.t.Fatal(err)
	}
}

func finish(ctx context.Context, attempt *run.Attempt) error {
	return attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error { return attempt.Finish(ctx, tx, wire.TaskDone, "") })
}

func TestATakeoverKeepsTheJournalAndFencesTheOldOwner(t *testing.T) {
	t.Parallel()
	f := setup(t)
	recorded, takenOver := make(chan struct{}), make(chan struct{})
	lateWrite, journal := make(chan error), make(chan []run.Step)
	f.work(func(ctx context.Context, attempt *run.Attempt) error {
		record := func(kind string) error {
			return attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error { return attempt.Record(ctx, tx, kind, nil) })
		}
		if attempt.Epoch == 1 {
			err := record("in time")
			close(recorded)
			<-takenOver
			lateWrite <- record("too late")
			return err
		}
		close(takenOver)
		if err := <-lateWrite; err == nil {
			t.Error("the old owner could still write")
		}
		var steps []run.Step
		err := attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
			steps, err = attempt.Journal(ctx, tx)
			return errors.Join(err, attempt.Finish(ctx, tx, wire.TaskDone, ""))
		})
		journal <- steps
		return err
	})
	f.begin()
	<-recorded
	f.stage("UPDATE runs SET owner = 'a node whose lease has lapsed'")
	if steps := <-journal; len(steps) != 1 || steps[0].Kind != "in time" {
		t.Errorf("the journal is %v, want the one step from before the takeover", steps)
	}
}

func TestARunWhoseJobWasLostStillRuns(t *testing.T) {
	t.Parallel()
	f := setup(t)
	want := []string{f.begin().ID, f.begin().ID}
	f.stage("DELETE FROM river_job; UPDATE runs SET updated_at = now() - interval '1 minute'")
	worked := make(chan string)
	f.work(func(ctx context.Context, attempt *run.Attempt) error {
		worked <- attempt.ID
		return finish(ctx, attempt)
	})
	if got := []string{<-worked, <-worked}; !slices.Equal(got, want) {
		t.Errorf("worked on %v, want %v", got, want)
	}
}

func TestARunThatIsWokenAsItParksIsNeverSeenParked(t *testing.T) {
	t.Parallel()
	f := setup(t)
	seen, resumed := make(chan wire.TaskStatus, 1), make(chan struct{})
	f.work(func(ctx context.Context, attempt *run.Attempt) error {
		if attempt.Epoch > 1 {
			close(resumed)
			return finish(ctx, attempt)
		}
		woken := attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error { return f.engine.Wake(ctx, tx, attempt.ID) })
		return errors.Join(woken, attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error {
			parked := attempt.Park(ctx, tx, time.Time{})
			left, err := run.Get(ctx, tx, attempt.ID)
			seen <- left.Status
			return errors.Join(parked, err)
		}))
	})
	f.begin()
	if status := <-seen; status != wire.TaskReady {
		t.Errorf("the run is %s, want it ready", status)
	}
	<-resumed
}

func TestARunThatKeepsCrashingIsGivenUpAndFreesItsLane(t *testing.T) {
	t.Parallel()
	f := setup(t)
	crashing := f.begin()
	f.begin()
	f.stage("UPDATE runs SET mishaps = 4 WHERE status = 'ready'")
	causes := make(chan error, 10)
	f.work(func(ctx context.Context, attempt *run.Attempt) error {
		if attempt.ID != crashing.ID {
			close(causes)
			return finish(ctx, attempt)
		}
		causes <- context.Cause(ctx)
		panic("a bug")
	})
	if first, second := <-causes, <-causes; first != nil || !errors.Is(second, run.ErrGaveUp) {
		t.Errorf("the attempts ended with %v and %v, want the second told to give up", first, second)
	}
	for range causes {
		continue
	}
	if ended, err := run.Get(t.Context(), f.db.As(f.userID), crashing.ID); err != nil || ended.Status != wire.TaskFailed {
		t.Errorf("the run is %s, %v; want failed", ended.Status, err)
	}
}
