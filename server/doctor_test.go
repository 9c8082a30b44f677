package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"clark/db"
	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/feature/doctor"
	"clark/server/platform/bus/bustest"
	"clark/server/servertest"
	"clark/server/wire"
)

func wantFinding(t *testing.T, report doctor.Report, check string, status doctor.Status, naming string) {
	t.Helper()
	if !slices.ContainsFunc(report, func(f doctor.Finding) bool {
		return f.Check == check && f.Status == status && strings.Contains(f.Detail, naming) && (f.Fix == "") == (status == doctor.Passed)
	}) {
		t.Errorf("want %s to be %s, naming %q, in %+v", check, status, naming, report)
	}
}

func TestTheDoctorWarnsOfAnOldGo(t *testing.T) {
	t.Parallel()
	for built, want := range map[string]doctor.Status{
		"go1.26.9": doctor.Warned, "go1.26.2 X:jsonv2": doctor.Warned, "go1.26.2-X:jsonv2": doctor.Warned,
		"go1.26.10": doctor.Passed, "go1.27.3": doctor.Passed, "devel +abc": doctor.Passed,
	} {
		var report doctor.Report
		report.JudgeBuild(built)
		wantFinding(t, report, "build", want, strings.Fields(built)[0])
	}
}

func TestTheDoctorFindsEachFault(t *testing.T) {
	t.Parallel()
	redis := bustest.Start(t)
	a := act(t, withRedis(redis))
	config := a.node.Config
	report := server.Examine(t.Context(), config)
	for _, check := range []string{"configuration", "public URL", "postgres", "roles", "row security", "schema", "clock", "secret key", "redis", "model"} {
		wantFinding(t, report, check, doctor.Passed, "")
	}
	wantFinding(t, report, "runners", doctor.Passed, "1 online")
	wantFinding(t, report, "durability", doctor.Failed, "fsync") // The tests' Postgres does without it.

	a.node.Administer(func(console server.Console) error {
		_, err := console.Fleet.Add(t.Context(), "absent")
		return err
	})
	a.node.Stop()
	redis.Kill()
	a.stage("ALTER TABLE messages NO FORCE ROW LEVEL SECURITY")
	config.SecretKey, config.PublicURL, config.Listen, config.DataDir = otherKey, "http://clark.example.com", "nowhere", filepath.Join(config.DataDir, "lock")
	config.Model.Provider, config.DatabaseURL = "nobody", config.DatabaseURL+"&pool_max_conns=5000"
	report = server.Examine(t.Context(), config)
	for check, naming := range map[string]string{
		"configuration": "nowhere", "public URL": "passkeys", "data directory": "not a folder", "row security": "messages",
		"secret key": "not", "redis": "connect", "model": "provider",
	} {
		wantFinding(t, report, check, doctor.Failed, naming)
	}
	wantFinding(t, report, "runners", doctor.Warned, "absent is offline")
	wantFinding(t, report, "connections", doctor.Warned, "5004")

	report = nil
	report.JudgePostgres(db.Facts{Version: 14, Skew: time.Minute, MissingRoles: []string{"clark_tenant"}, Identity: db.Identity{Schema: 99999}})
	for check, naming := range map[string]string{"postgres": "14", "clock": "1m0s", "roles": "clark_tenant", "schema": "99999"} {
		wantFinding(t, report, check, doctor.Failed, naming)
	}
}

func TestOnlyAnOpenAddressWithoutHTTPSIsExposed(t *testing.T) {
	t.Parallel()
	for address, open := range map[string]bool{
		"0.0.0.0:8765": true, "[::]:8765": true, ":8765": true, "192.0.2.1:8765": true, "clark.example.com:8765": true,
		"127.0.0.1:8765": false, "[::1]:8765": false, "localhost:8765": false,
	} {
		if got := (server.Config{}).Exposure(address); strings.Contains(got, address) != open {
			t.Errorf("%s: got %q", address, got)
		}
		if got := (server.Config{PublicURL: "https://clark.example.com"}).Exposure(address); got != "" {
			t.Errorf("%s behind https: got %q", address, got)
		}
	}
}

func TestTheDoctorAsksEachSharedModel(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	wantFinding(t, server.Examine(t.Context(), node.Config), "model", doctor.Warned, "none is shared")
	servertest.Must[wire.SharedModel](t, administer(node), "POST", "/admin/models", args{"provider": "openai", "model": "scripted", "baseUrl": servertest.ModelServer(t, scripted.Echo)})
	report := server.Examine(t.Context(), node.Config)
	if wantFinding(t, report, "model", doctor.Passed, "scripted"); strings.Contains(fmt.Sprint(report), "none is shared") {
		t.Errorf("it still warns: %+v", report)
	}
}

func TestTheDoctorChangesNothing(t *testing.T) {
	t.Parallel()
	config := server.Config{DataDir: filepath.Join(t.TempDir(), "absent"), DatabaseURL: dbtest.EmptyURL(t)}
	wantFinding(t, server.Examine(t.Context(), config), "schema", doctor.Passed, "first start")
	var tables int
	err := dbtest.Superuser(t, config.DatabaseURL).QueryRow(t.Context(), "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").Scan(&tables)
	if _, absent := os.Stat(config.DataDir); err != nil || tables > 0 || absent == nil {
		t.Errorf("it left %d tables (%v), and the data directory: %v", tables, err, absent)
	}
}
