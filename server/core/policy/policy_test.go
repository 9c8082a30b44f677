package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"clark/server/core/policy"
	"clark/server/wire"
)

const (
	run  = wire.DecisionExecute
	ask  = wire.DecisionAsk
	deny = wire.DecisionDeny
)

var (
	safe  = wire.Categories[:2]
	risky = wire.Categories[2:]
)

func TestEveryCellOfThePolicyTable(t *testing.T) {
	t.Parallel()
	type cells = [3]wire.Decision // Autonomous, guarded, ask.
	for _, row := range []struct {
		name       string
		categories []wire.Category
		effect     policy.Effect
		rule       wire.Decision
		prohibit   bool
		asPerson   bool
		want       cells
	}{
		{"view-only", wire.Categories, policy.Effect{ViewOnly: true}, deny, true, false, cells{run, run, run}},
		{"deny everything", wire.Categories, policy.Effect{Requested: true, Granted: true, NeedsConsent: true}, run, true, false, cells{deny, deny, deny}},
		{"outside consent", wire.Categories, policy.Effect{NeedsConsent: true, Requested: true, Granted: true}, deny, false, false, cells{ask, ask, ask}},
		{"rule deny", wire.Categories, policy.Effect{Requested: true, Granted: true}, deny, false, false, cells{deny, deny, deny}},
		{"standing denial", wire.Categories, policy.Effect{Requested: true, Granted: true, Denied: true}, run, false, false, cells{deny, deny, deny}},
		{"standing grant", wire.Categories, policy.Effect{Granted: true, Machine: true, OwnMachine: true}, ask, false, false, cells{run, run, run}},
		{"machine, risky", risky, policy.Effect{Machine: true, Requested: true}, run, false, false, cells{ask, ask, ask}},
		{"machine, safe", safe, policy.Effect{Machine: true}, "", false, false, cells{run, run, ask}},
		{"machine as person", risky, policy.Effect{Machine: true, Requested: true}, "", false, true, cells{run, ask, ask}},
		{"machine on own machine", wire.Categories, policy.Effect{Machine: true, OwnMachine: true, Requested: true}, run, false, true, cells{ask, ask, ask}},
		{"rule ask", wire.Categories, policy.Effect{Requested: true}, ask, false, false, cells{ask, ask, ask}},
		{"safe", safe, policy.Effect{}, "", false, false, cells{run, run, ask}},
		{"safe, rule execute", safe, policy.Effect{}, run, false, false, cells{run, run, ask}},
		{"risky, asked for", risky, policy.Effect{Requested: true}, "", false, false, cells{run, ask, ask}},
		{"risky, asked for, rule execute", risky, policy.Effect{Requested: true}, run, false, false, cells{run, run, ask}},
		{"risky, unasked", risky, policy.Effect{}, "", false, false, cells{ask, ask, ask}},
		{"risky, unasked, rule execute", risky, policy.Effect{}, run, false, false, cells{ask, run, ask}},
		{"read on own machine", safe[:1], policy.Effect{OwnMachine: true}, "", false, false, cells{run, run, ask}},
		{"write on own machine", safe[1:], policy.Effect{OwnMachine: true, Requested: true}, run, false, false, cells{run, ask, ask}},
		{"write on own machine, rule deny", safe[1:], policy.Effect{OwnMachine: true, Requested: true}, deny, false, false, cells{deny, deny, deny}},
	} {
		for i, mode := range []wire.Mode{wire.ModeAutonomous, wire.ModeGuarded, wire.ModeAsk, "unheard-of"} {
			for _, category := range row.categories {
				p, effect := policy.Default(), row.effect
				p.Mode, effect.Category = mode, category
				if row.rule != "" { // Only the first rule for a category counts.
					p.Rules = []wire.Rule{{EffectCategory: category, Decision: row.rule}, {EffectCategory: category, Decision: deny}}
				}
				if row.prohibit {
					p.Prohibition = policy.ProhibitAll
				}
				if row.asPerson {
					p.MachineTurns = policy.MachinesAsPerson
				}
				want := deny
				if i < len(row.want) || effect.ViewOnly {
					want = row.want[min(i, 2)]
				}
				if got := policy.Decide(p, effect); got.Decision != want {
					t.Errorf("%s, %s, %s: got %v, want %s", row.name, mode, category, got, want)
				}
			}
		}
	}
}

var (
	inSandbox    = policy.Situation{RunnerID: wire.SandboxRunnerID, Attended: true}
	onOwnMachine = policy.Situation{RunnerID: "laptop", ConversationID: "conv", OwnMachine: true, Attended: true}
)

func judge(mode wire.Mode, s policy.Situation, line string, grants ...wire.GrantTerms) policy.Ruling {
	p, shell := policy.Default(), policy.Shell{Dir: "/workspace"}
	if p.Mode = mode; s.OwnMachine {
		shell = policy.Shell{Dir: "/code/app", Roots: []string{"/code"}}
	}
	parts, _ := shell.Parts(line)
	return policy.Judge(p, grants, s, parts)
}

func commands(denied bool, patterns ...string) (grants []wire.GrantTerms) {
	for _, pattern := range patterns {
		grants = append(grants, wire.GrantTerms{Kind: wire.GrantCommand, Pattern: pattern, Deny: denied})
	}
	return grants
}

func lines(text string) []string {
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "\t", "")), "\n")
}

func TestCommandsAreJudgedByTheirWorstPart(t *testing.T) {
	t.Parallel()
	for want, text := range map[wire.Category]string{
		wire.CategoryRead: `
			ls -la | grep -v x | sort -r | head -n 3 2>/dev/null
			cd src && git status && git log --oneline -5 2>&1
			find . -name '*.go' -exec wc -l {} +
			sed -n 10,20p main.go; cat AGENTS.md
			for f in *.go; do wc -l "$f"; done
			echo 'rm -rf /' # rm -rf /`,
		wire.CategoryLocalWrite: `
			go test ./... && git add AGENTS.md && git commit -m "rm -rf"
			ls > listing.txt
			./ls
			python3 -c 'print(1)'
			bash build.sh
			. venv/bin/activate && pytest
			git -c user.name=A -c user.email=a@b commit -m x
			git config --global user.name A
			git clone https://example.com/a.git
			sort -ro out in
			git diff --output=x
			CC=clang make $TARGET`,
		wire.CategoryExternalWrite: `
			true || git -C app push origin main
			echo $(curl https://example.com)
			npm publish
			cat x > /dev/tcp/example.com/80`,
		wire.CategoryCommunication: `ls | mail someone@example.com`,
		wire.CategoryDestructive: `
			ls; rm x
			\r"m" -rf x
			timeout 5 nice -n 1 env A=b /bin/rm x
			bash -c 'sh -c "rm x"'
			cat <(rm x)
			ls | xargs -n1 rm
			find . -delete
			git reset --hard
			git push --force
			git push origin +main
			git -c core.pager=x log
			git config core.hooksPath x
			echo x >> ~/.bashrc
			cp x .git/hooks/pre-commit
			cd .git/hooks && cp ../../x pre-commit
			tee AGENTS.md
			echo x > "$FILE"
			sudo ls
			$PROGRAM x
			{rm,x}
			/bin/r? x
			$'\x72m' x
			eval "$x"
			cat script | sh
			source <(cat script)
			env -S 'rm x'
			echo ${x@P}
			ls "unclosed`,
	} {
		for _, line := range lines(text) {
			if got := judge(wire.ModeGuarded, inSandbox, line).Category; got != want {
				t.Errorf("%s: got %s, want %s", line, got, want)
			}
		}
	}
}

func TestAGrantCoversOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	grants := commands(false, "ls", "find", "go test *", "git push")
	for want, text := range map[wire.Decision]string{
		run: `
			ls -la
			/bin/ls | ls
			find . -name x
			CI=1 go test ./... 2>&1
			git push origin main`,
		ask: `
			ls && touch x
			ls $(touch x)
			ls > x
			find . -exec touch x \;
			find . -fprint x
			find . $ACTION
			ls "unclosed
			lsof
			./ls
			go testify
			go build
			PATH=. ls
			export LD_PRELOAD=x; ls
			ls() { :; }; ls
			ls $((x))
			git push -f`,
	} {
		for _, line := range lines(text) {
			for _, s := range []policy.Situation{inSandbox, onOwnMachine} {
				if got := judge(wire.ModeAsk, s, line, grants...); got.Decision != want {
					t.Errorf("%s at %s: got %v, want %s", line, s.RunnerID, got.Verdict, want)
				}
			}
		}
	}
	elsewhere := wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "make", RunnerID: wire.SandboxRunnerID}
	if got := judge(wire.ModeGuarded, onOwnMachine, "make", elsewhere); got.Decision != ask {
		t.Errorf("a grant for the sandbox held on a machine: %v", got.Verdict)
	}
}

func TestADenialHoldsHoweverTheProgramIsReached(t *testing.T) {
	t.Parallel()
	grants := append(commands(true, "touch", "git push"), commands(false, "touch", "env", "git")...)
	for want, text := range map[wire.Decision]string{
		deny: `
			/usr/bin/touch x
			env touch x
			env -i A=b command touch x
			ls | xargs touch
			bash -c "to'uc'h x"
			find . -exec touch {} +
			git -C app push`,
		ask: `$(echo touch) x`,
		run: `echo touch`,
	} {
		for _, line := range lines(text) {
			if got := judge(wire.ModeAutonomous, inSandbox, line, grants...); got.Decision != want {
				t.Errorf("%s: got %v, want %s", line, got.Verdict, want)
			}
		}
	}
}

func TestOnAPersonsMachineOnlyReadsWithinTheRootsAreSafe(t *testing.T) {
	t.Parallel()
	for want, text := range map[wire.Decision]string{
		run: `
			cat README.md /code/lib/x
			git diff HEAD~1`,
		ask: `
			make
			cat ~/.ssh/id_ed25519
			cat /etc/passwd
			cat /codebase/x
			cat ../../x
			grep -f/etc/passwd x
			cat < /etc/passwd
			cd && cat x
			echo $TOKEN
			env`,
	} {
		for _, line := range lines(text) {
			if got := judge(wire.ModeGuarded, onOwnMachine, line); got.Decision != want {
				t.Errorf("%s: got %v, want %s", line, got.Verdict, want)
			}
		}
	}
}

func TestOffersAreNarrowAndSufficient(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"go test ./... | tail":       "[go test]",
		"npm run build && pytest -x": "[npm run build pytest]",
		"python3 -m pytest tests":    "[python3 -m pytest]",
		"python3 -c 'print(1)'":      "[python3 -c 'print(1)' exactly]",
		"rm -rf 'old build'":         "[rm -rf 'old build' exactly]",
		"rm -rf *":                   "[]",
		"rm $x":                      "[]",
		"make > log":                 "[]",
	} {
		var patterns []string
		for _, offer := range judge(wire.ModeGuarded, onOwnMachine, line).Offers {
			for _, grant := range offer.Grants {
				if patterns = append(patterns, grant.Pattern); grant.Exact {
					patterns = append(patterns, "exactly")
				}
			}
			if again := judge(wire.ModeGuarded, onOwnMachine, line, offer.Grants...); again.Decision != run {
				t.Errorf("%s still gets %v with its offer", line, again.Verdict)
			}
		}
		if got := fmt.Sprint(patterns); got != want {
			t.Errorf("%s offers %s, want %s", line, got, want)
		}
	}
}

func TestAFolderGrantLeavesHooksAndInstructionsOut(t *testing.T) {
	t.Parallel()
	write := func(file string, grants ...wire.GrantTerms) policy.Ruling {
		return policy.Judge(policy.Default(), grants, onOwnMachine, []policy.Part{policy.Writing(file, "/code/app")})
	}
	grants := write("/code/app/a.go").Offers[0].Grants
	for file, want := range map[string]wire.Decision{
		"/code/app/deep/b.go": run, "/code/application/b.go": ask, "/code/app/.git/hooks/pre-push": ask, "/code/app/docs/Claude.md": ask,
	} {
		if got := write(file, grants...); got.Decision != want {
			t.Errorf("%s: got %v, want %s", file, got.Verdict, want)
		}
	}
}

func FuzzNothingUnreadRunsUnasked(f *testing.F) {
	for _, seed := range []string{"ls", "find . -exec", "timeout", "env -u", "git -C", "sh -c", "a=(1) b[0]=2", "cat <<E\n$(x)\nE", "${"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if got := judge(wire.ModeGuarded, inSandbox, "rm x\n"+line); got.Decision != ask {
			t.Errorf("%q: %v", line, got.Verdict)
		}
	})
}
